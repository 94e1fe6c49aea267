"""How a proof stops without an answer."""

import math
import time

DEFAULT_TIMEOUT = 600.0  # seconds


class UndecidedError(Exception):
    """Neither a proof nor a counterexample can be had; the message says where it stopped."""


class Deadline:
    """The user's `--timeout`. Every other limit of a proof counts work."""

    def __init__(self, seconds: float = math.inf) -> None:
        self._seconds = seconds
        self._end = time.monotonic() + seconds

    @property
    def remaining(self) -> float:
        return self._end - time.monotonic()

    def check(self, place: str) -> None:
        if self.remaining <= 0:
            raise UndecidedError(f"the limit of {self._seconds:g} s ran out at {place}")
