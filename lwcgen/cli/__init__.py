"""The command line: one module for each command."""

from lwcgen.cli.dispatch import main

__all__ = ["main"]
