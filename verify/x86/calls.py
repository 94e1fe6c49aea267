"""Calls an x86-64 library on unknown bits: on each level, and with whole batches of blocks."""

from lwcgen.verify.calls import BLOCK, KEY, Argument, Caller, Placement
from lwcgen.verify.library import Library, Route
from lwcgen.verify.limits import Deadline
from lwcgen.verify.logic import words
from lwcgen.verify.logic.graph import Word
from lwcgen.verify.logic.lanes import LaneGraph
from lwcgen.verify.processors.faults import UnsupportedError
from lwcgen.verify.x86.processor import X86

_HEAP = 0x30000000  # above the image's code and data


class X86Caller(Caller):
    stack_bytes = 1 << 20

    def __init__(self, graph: LaneGraph, library: Library, deadline: Deadline) -> None:
        self._graph = graph
        own = library.objects.exported()
        self._by_level = {level: X86(graph, library.image, level, own) for level in library.levels}
        super().__init__([*self._by_level.values()], library, _HEAP, deadline)

    @property
    def placements(self) -> list[Placement]:
        """No instruction may count on more alignment than a buffer's type promises."""
        return [Placement(1)]

    def follow(self, route: Route, key: Word, block: Word, placement: Placement) -> list[Word]:
        """Blocks whose results are the same function of their own inputs count as one."""
        assert route.level is not None
        self.processor = processor = self._by_level[route.level]
        if not route.blocks:
            return super().follow(route, key, block, placement)
        graph, lanes = self._graph, range(1, route.blocks + 1)
        keys = self._keys_for(route, key, placement)
        graph.make_private([BLOCK, KEY] if route.own_keys else [BLOCK])
        if route.own_keys:
            keys = [self._batch("the keys", key, lanes, placement, writable=False)]
        data = self._batch("the blocks", block, lanes, placement, writable=True)
        results = words.split(self._call(route.function, [data, route.blocks, *keys]), len(block))
        for lane, result in zip(lanes, results, strict=True):
            if graph.lane(result) not in (0, lane):
                raise UnsupportedError(
                    f"returns a block {lane - 1} that may depend on other blocks"
                )
        return list(dict.fromkeys(map(processor.plain, results)))

    def _batch(
        self, name: str, word: Word, lanes: range, placement: Placement, writable: bool
    ) -> Argument:
        contents = words.join(self._graph.in_lane(lane, word) for lane in lanes)
        return Argument(name, len(contents) // 8, placement.offset, contents, writable)
