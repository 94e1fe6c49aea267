"""The two streams: results go to standard output, and all else to standard error."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager


def print_json(document: Mapping[str, object]) -> None:
    print(json.dumps(document, indent=2))


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Gives a function that says what is going on: a spinner on a terminal, else plain lines."""
    if not sys.stderr.isatty():
        yield lambda step: print(f"lwcgen: {step}", file=sys.stderr, flush=True)
        return

    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("") as status:
        yield lambda step: status.update(Text(step))
