"""The NamespacedReport resource: a Report in a namespace, which the built-in `view` role can read.

It is either the Report of the NamespacedCleaner of the same name, or a copy of the entries that a cluster's Cleaner has
in that namespace. Copies are named `cluster.<cleaner>`.
"""

from cleaner.api.report import Report, ReportMetadata, ReportSpec


class NamespacedReportMetadata(ReportMetadata):
    namespace: str


class NamespacedReport(Report):
    """What a NamespacedCleaner's last run found and did, or what a cluster's Cleaner found in this namespace."""

    kind: str = "NamespacedReport"
    metadata: NamespacedReportMetadata
    spec: ReportSpec
    """The run and its entries."""
