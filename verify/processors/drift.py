"""Pointers with an unknown low byte, for a processor that adds them a byte at a time.

A missing carry between the bytes of a pointer shows at only some addresses. So the buffers and the
stack all lie an unknown distance, 0 to 255 bytes, above their nominal addresses, and whatever
depends on that distance alone is followed through all of its values.
"""

from lwcgen.verify.logic import words
from lwcgen.verify.logic.graph import Graph, Word
from lwcgen.verify.logic.simulation import Simulation
from lwcgen.verify.logic.tables import counting

DISTANCE = "the place of the buffers"
DRIFT_BITS = 8


class PlacementError(Exception):
    """Code that goes another way when its buffers are `distance` bytes higher."""

    def __init__(self, distance: int) -> None:
        super().__init__(f"acts differently when its buffers lie {distance} bytes higher")
        self.distance = distance


class Drift:
    def __init__(self, graph: Graph, width: int) -> None:
        self._graph = graph
        distance = graph.unknown(DISTANCE, DRIFT_BITS)
        self._distance = words.extend(distance, width)
        given = {bit >> 1: trace for bit, trace in zip(distance, counting(DRIFT_BITS), strict=True)}
        self._simulation = Simulation(graph, (), given, 1 << DRIFT_BITS)
        self._examined = len(graph)
        self._pointers: dict[int, Word] = {}
        self._nominal: dict[Word, int] = {}

    def pointer(self, nominal: int) -> Word:
        if nominal not in self._pointers:
            self._pointers[nominal] = words.offset(self._graph, self._distance, nominal)
            self._nominal[self._pointers[nominal]] = nominal
        return self._pointers[nominal]

    def nominal(self, word: Word) -> int | None:
        """The inverse of `pointer`; None for a constant, and for a word that depends on more."""
        if word not in self._nominal:
            if not self._covers(word) or self._changes(word) == 0:
                return None
            nominal = self._simulation.value(word, 0)
            pointer = self.pointer(nominal)
            self._covers(pointer)
            _require_none(self._simulation.differences(word, pointer))
            self._nominal[word] = nominal
        return self._nominal[word]

    def settle(self, word: Word) -> Word:
        """A word that must not drift, as a constant if it depends on nothing but the distance."""
        if words.known(word) is not None or not self._covers(word):
            return word
        _require_none(self._changes(word))
        return self._undrifted(word)

    def _undrifted(self, word: Word) -> Word:
        return words.constant(self._simulation.value(word, 0), len(word))

    def _changes(self, word: Word) -> int:
        return self._simulation.differences(word, self._undrifted(word))

    def _covers(self, word: Word) -> bool:
        graph, known = self._graph, self._simulation.__contains__
        fresh = range(self._examined, len(graph))
        self._examined = len(graph)
        # The generator sees each node's trace as soon as the simulation has made it.
        ready = (n for n in fresh if (bits := graph.operands[n]) and all(map(known, bits)))
        self._simulation.extend(graph, ready)
        return all(map(known, word))


def _require_none(distances: int) -> None:
    if distances:
        raise PlacementError(distances.bit_length() - 1)
