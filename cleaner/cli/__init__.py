"""The `cleaner` command. Its modules import the rest only when a command runs, so that it starts quickly."""

import gc
import sys


def main() -> None:
    gc.set_threshold(50_000)  # Parsed JSON has no cycles, and by default the collector would scan each page many times.
    from cleaner.api.errors import BadInput, CleanerError
    from cleaner.cli.app import build_app
    from cleaner.cli.terminal import complain

    try:
        build_app(*sys.argv[1:2])()
    except CleanerError as error:
        for line in str(error).split("\n"):
            complain("error", line)
        sys.exit(2 if isinstance(error, BadInput) else 1)
    finally:
        gc.freeze()  # The process is ending, so skip the final garbage collection.
