"""Builds the command line from the modules in `commands`."""

from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated

import typer

from cleaner.cli import commands, options


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("cleaner-operator"))
        raise typer.Exit


def root(
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Removes what a Kubernetes cluster no longer needs, and never anything else.

    Exit status: 0 done, 1 the run failed or an object could not be handled, 2 bad input.
    """
    options.BEFORE_COMMAND.update(kubeconfig=kubeconfig, context=context)


def build_app(first_argument: str = "") -> typer.Typer:
    """If the argument names a command, only that one is loaded, since the others would slow its start."""
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(context_settings={"help_option_names": ["-h", "--help"]})(root)
    modules = {module.name.rstrip("_"): module.name for module in iter_modules(commands.__path__)}
    for name in [first_argument] if first_argument in modules else modules:
        command = import_module(f"{commands.__name__}.{modules[name]}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app
