"""Knows how Helm stores a release, marks its objects and uninstalls it. It follows Helm's own source code.

A release's records hold its values and manifests. Only names, times and states may leave this package for a Report.
"""
