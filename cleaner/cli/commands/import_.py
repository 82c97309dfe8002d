from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cleaner.api.errors import BadInput, CleanerError
from cleaner.cli import options, terminal

if TYPE_CHECKING:
    from cleaner.kube_janitor.kinds import Kinds
    from cleaner.kube_janitor.rules import Rule

command = typer.Typer(help="Turn another tool's rules into Cleaners.", no_args_is_help=True, rich_markup_mode=None)

Rules = Annotated[Path, typer.Argument(metavar="RULES", help="A rules file, its ConfigMap, or - for standard input.")]
DeploymentTime = Annotated[
    str | None,
    typer.Option(metavar="KEY", help="As for kube-janitor: the annotation with the time that a TTL counts from."),
]


@command.command("kube-janitor")
def kube_janitor(
    path: Rules,
    deployment_time_annotation: DeploymentTime = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
) -> None:
    """Print Scans that do what kube-janitor's rules do, and say what could not be carried over.

    A cluster is asked for its kinds only if a flag names one, or a rule names a resource that is not built in.
    """
    from cleaner.api.documents import to_yaml
    from cleaner.api.selectors import check_label_key
    from cleaner.kube_janitor.convert import convert, flags_note
    from cleaner.kube_janitor.rules import read_rules

    try:
        if deployment_time_annotation is not None:
            check_label_key(deployment_time_annotation)
    except ValueError as error:
        raise BadInput(f"--deployment-time-annotation: {error}") from None
    rules = read_rules(path)
    results = list(convert(rules, _kinds(rules, kubeconfig, context), deployment_time_annotation))
    flags = flags_note(deployment_time_annotation)
    terminal.complain("note", flags)
    _comment(f"Imported from kube-janitor, as Scans. {flags}.")
    separator = ""
    for result in results:
        if result.manifest:
            print(separator, end="")
            separator = "---\n"
        _comment(f"{result.title}: {result.summary}" if result.summary else result.title)
        for note in result.notes:
            _comment(f"- {note}")
            terminal.complain("warning", f"{result.title}: {note}")
        if result.manifest:
            print(to_yaml([result.manifest]), end="")


def _kinds(rules: list[Rule], kubeconfig: str | None, context: str | None) -> Kinds:
    from cleaner.kube_janitor.kinds import Kinds

    if kubeconfig or context or any(options.BEFORE_COMMAND.values()):
        return Kinds(options.connect(kubeconfig, context))
    kinds = Kinds()
    if any(plural != "*" and not kinds.named(plural) for rule in rules for plural in rule.resources):
        try:
            return Kinds(options.connect(None, None))
        except CleanerError as error:
            terminal.complain("note", f"only built-in kinds are known, since no cluster answers: {error}")
    return kinds


def _comment(text: str) -> None:
    from textwrap import wrap

    from cleaner.api.text import plain

    # YAML allows no unprintable character, even in a comment.
    printable = "".join(letter if letter.isprintable() else "?" for letter in plain(text))
    for line in wrap(printable, 116, subsequent_indent="  " * text.startswith("-"), break_on_hyphens=False):
        print(f"# {line}")
