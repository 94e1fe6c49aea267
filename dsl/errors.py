"""Every failure that a user may see. The command line prints these without a traceback."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Position:
    """A place in a spec; lines and columns count from 1."""

    line: int
    column: int


class LwcgenError(Exception):
    """A wrong spec, a failed test or proof, or a budget that cannot be met."""

    exit_status = 1


class UsageError(LwcgenError):
    """Options that are wrong, or that contradict each other."""

    exit_status = 2


class ToolMissingError(LwcgenError):
    """A compiler or simulator that is needed is not installed."""

    exit_status = 3


class InternalError(LwcgenError):
    """A defect of lwcgen itself, caught by one of its own checks."""
