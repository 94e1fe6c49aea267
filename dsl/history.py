"""How the words of the block changed while `encrypt` ran, which the trace alone does not say."""

from dataclasses import dataclass
from typing import NamedTuple

from lwcgen.dsl.ir import Node, Origin


class Update(NamedTuple):
    """One assignment to the block."""

    origin: Origin
    nodes_so_far: int
    removed: tuple[Node, ...]
    added: tuple[Node, ...]


@dataclass(frozen=True, slots=True)
class History:
    initial: tuple[Node, ...]  # in memory order, like `final`
    updates: tuple[Update, ...]
    final: tuple[Node, ...]
