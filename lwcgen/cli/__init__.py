"""The command line: one module for each command."""

import sys
from collections.abc import Sequence

INTERRUPTED = 130  # what a shell reports for a process that Ctrl-C ended


def main(argv: Sequence[str] | None = None) -> int:
    """Runs one command line, and returns its exit status."""
    try:
        from lwcgen.cli.dispatch import dispatch

        return dispatch(sys.argv[1:] if argv is None else [*argv])
    except KeyboardInterrupt:
        print("lwcgen: interrupted", file=sys.stderr)
        return INTERRUPTED
