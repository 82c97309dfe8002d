"""The arguments and flags that several commands share."""

from __future__ import annotations

from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cleaner.api.errors import BadInput, CleanerError

if TYPE_CHECKING:
    from datetime import datetime

    from cleaner.api.objects import Kind
    from cleaner.kube.cluster import Cluster
    from cleaner.store.backup.places import Place

# As with kubectl, --kubeconfig and --context may also come before the command.
BEFORE_COMMAND: dict[str, str | None] = {}


class Format(StrEnum):
    table = "table"
    json = "json"
    yaml = "yaml"


def connect(kubeconfig: str | None, context: str | None) -> Cluster:
    from cleaner.cli.allocator import limit_arenas
    from cleaner.kube import cluster
    from cleaner.kube.credentials import Target

    limit_arenas()
    return cluster.connect(
        Target(kubeconfig or BEFORE_COMMAND.get("kubeconfig"), context or BEFORE_COMMAND.get("context"))
    )


def locate(cluster: Cluster, text: str, namespace: str | None) -> tuple[Kind, str | None, str]:
    """The kind, namespace and name that KIND/NAME and -n stand for."""
    from cleaner.api.catalog import split_target

    word, name = split_target(text)
    kind = cluster.catalog().named(word)
    return kind, (namespace or cluster.connection.credentials.namespace) if kind.namespaced else None, name


def check_namespace(name: str | None) -> None:
    from cleaner.api import resource_selector

    try:
        if name is not None:
            resource_selector.check_namespace(name)
    except ValueError as error:
        raise BadInput(f"--namespace: {error}") from None


def size_of(flag: str, text: str) -> int:
    from cleaner.api.quantity import parse_size

    try:
        return parse_size(text)
    except ValueError as error:
        raise BadInput(f"{flag}: {error}") from None


def archive_at(address: str | None) -> Place | None:
    """The value of --history-archive."""
    from cleaner.store.backup.places import place_at

    try:
        return None if address is None else place_at(address)
    except CleanerError as error:
        raise BadInput(f"--history-archive: {error}") from None


def time_of(text: str | None) -> datetime:
    """The value of --now."""
    from cleaner.api.times import parse_time, utc_now

    try:
        time = utc_now() if text is None else parse_time(text).replace(microsecond=0)
    except ValueError as error:
        raise BadInput(f"--now: {error}") from None
    # Adding a duration or stepping through a schedule must not leave the range of datetime.
    if not 1970 <= time.year <= 9000:
        raise BadInput(f"--now: the year {time.year} is out of range; give one from 1970 to 9000")
    return time


def _cleaner_names(ctx: typer.Context, incomplete: str) -> list[str]:
    from cleaner.api.catalog import CLEANER, NAMESPACED_CLEANER
    from cleaner.kube.source import objects

    try:
        cluster = connect(ctx.params.get("kubeconfig"), ctx.params.get("context")).impatient(2)
    except CleanerError:
        return []
    found, namespace = list[str](), ctx.params.get("namespace")
    for kind in (CLEANER, NAMESPACED_CLEANER) if namespace else (CLEANER,):
        with suppress(CleanerError):
            found += [obj["metadata"]["name"] for obj in objects(cluster, kind, namespace, metadata_only=True)]
    return [name for name in found if name.startswith(incomplete)]


_NAME = typer.Argument(metavar="NAME", help="A Cleaner in the cluster.", autocompletion=_cleaner_names)
Name = Annotated[str, _NAME]
OptionalName = Annotated[str | None, _NAME]
Names = Annotated[
    list[str] | None,
    typer.Argument(metavar="[NAME]...", help="Cleaners in the cluster.", autocompletion=_cleaner_names),
]
Files = Annotated[list[Path] | None, typer.Option("-f", "--filename", help="Cleaners in a file, a folder, or -.")]
Objects = Annotated[Path | None, typer.Option(help="Manifests or a kubectl dump, to read in place of a cluster.")]
Now = Annotated[str | None, typer.Option(metavar="TIME", help="Judge as if it were this time.")]
Days = Annotated[int, typer.Option(min=1, max=3660, help="How many days to look ahead.")]
OnlyNamespace = Annotated[
    str | None,
    typer.Option(
        "-n", "--namespace", metavar="NS", help="Only this namespace. Manifests that have none are put in it."
    ),
]
Object = Annotated[str, typer.Argument(metavar="KIND/NAME", help="An object, as in configmap/old-settings.")]
Namespace = Annotated[str | None, typer.Option("-n", "--namespace", help="Its namespace. Default: the context's.")]
OfNamespace = Annotated[
    str | None, typer.Option("-n", "--namespace", metavar="NS", help="NAME is a NamespacedCleaner in this namespace.")
]
ForFiles = Annotated[
    str | None,
    typer.Option("-n", "--namespace", metavar="NS", help="The namespace of NamespacedCleaners that name none."),
]
Kubeconfig = Annotated[str | None, typer.Option(metavar="FILE", help="The kubeconfig. Default: as for kubectl.")]
Context = Annotated[str | None, typer.Option(metavar="NAME", help="The kubeconfig's context.")]
Output = Annotated[Format, typer.Option("-o", "--output", help="How to print the result.")]
OperatorNamespace = Annotated[
    str | None,
    typer.Option(
        metavar="NS", help="The operator's namespace. Default: as the Cleaner's status says, or cleaner-system."
    ),
]
RollbackBudget = Annotated[
    str, typer.Option(metavar="SIZE", help="The most that all Cleaners' rollback copies may take in etcd.")
]
ClusterName = Annotated[str | None, typer.Option(metavar="NAME", help="What messages call this cluster.")]
DashboardUrl = Annotated[
    str | None, typer.Option(metavar="URL", help="The dashboard's address, for links in messages.")
]
HistoryArchive = Annotated[
    str | None, typer.Option(metavar="PLACE", help="Also keep the history for good, in a folder or s3://bucket/prefix.")
]
Verbose = Annotated[bool, typer.Option("-v", "--verbose", help="Log each object acted on, and what scripts print.")]
