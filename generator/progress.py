"""How a long job tells the user what it is doing."""

from collections.abc import Callable

Progress = Callable[[str], None]
