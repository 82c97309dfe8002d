"""The key that identifies a Cleaner in the scheduler, the lock, its Report, its backups and the metrics."""

from typing import NamedTuple, Self

from cleaner.api.catalog import CLEANER, NAMESPACED_CLEANER, NAMESPACED_REPORT, REPORT
from cleaner.api.cleaner import Cleaner
from cleaner.api.namespaced_cleaner import confined_to, namespace_in
from cleaner.api.namespaced_report import NamespacedReport, NamespacedReportMetadata, NamespacedReportSpec, upcoming
from cleaner.api.objects import Kind, Obj
from cleaner.api.report import Report, ReportSpec, new_report


class CleanerKey(NamedTuple):
    namespace: str | None  # None for a cluster-scoped Cleaner.
    name: str

    @classmethod
    def named(cls, name: str) -> Self:
        return cls(None, name)

    @classmethod
    def parse(cls, text: str) -> Self:
        """The inverse of `str`."""
        namespace, _, name = text.rpartition("/")
        return cls(namespace or None, name)

    @classmethod
    def of(cls, cleaner: Cleaner | Obj) -> Self:
        """A Cleaner is cluster-scoped even if its file sets metadata.namespace, which the API server drops."""
        if isinstance(cleaner, Cleaner):
            return cls(confined_to(cleaner.spec), cleaner.name)
        namespaced = cleaner.get("kind") == NAMESPACED_CLEANER.kind
        return cls(namespace_in(cleaner) if namespaced else None, cleaner["metadata"]["name"])

    @property
    def kind(self) -> Kind:
        return NAMESPACED_CLEANER if self.namespace else CLEANER

    @property
    def report_kind(self) -> Kind:
        return NAMESPACED_REPORT if self.namespace else REPORT

    @property
    def title(self) -> str:
        return f"{self.kind.kind} {self}"

    @property
    def arguments(self) -> str:
        """How a command names it. Neither a name nor a namespace needs quotes."""
        return f"-n {self.namespace} {self.name}" if self.namespace else self.name

    @classmethod
    def of_report(cls, report: Report) -> Self:
        return cls(report.metadata.namespace if isinstance(report, NamespacedReport) else None, report.name)

    def report(self, spec: ReportSpec) -> Report:
        """This Cleaner's Report or NamespacedReport, with that spec."""
        report = new_report(self.name, spec)
        if self.namespace is None:
            return report
        fields: Obj = dict(spec) | {"upcoming": upcoming(spec.action, spec.resource_info)}
        metadata = NamespacedReportMetadata(namespace=self.namespace, **dict(report.metadata))
        return NamespacedReport(metadata=metadata, spec=NamespacedReportSpec.model_construct(**fields))

    def metadata(self, name: str) -> Obj:
        """For an object of that name that is stored beside the Cleaner."""
        return {"name": name} | ({"namespace": self.namespace} if self.namespace else {})

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name
