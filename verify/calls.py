"""Calls a library's functions on unknown bits, as a C program would."""

from collections.abc import Sequence
from typing import NamedTuple

from lwcgen.toolchain.cpus.cpu import Cpu
from lwcgen.verify.library import Library, Route
from lwcgen.verify.limits import Deadline
from lwcgen.verify.logic import words
from lwcgen.verify.logic.graph import Graph, Word
from lwcgen.verify.processors.avr import Avr
from lwcgen.verify.processors.drift import Drift
from lwcgen.verify.processors.faults import VariesError
from lwcgen.verify.processors.memory import Buffer, Memory
from lwcgen.verify.processors.msp430 import Msp430
from lwcgen.verify.processors.processor import Kept, Processor
from lwcgen.verify.processors.thumb import CortexM0
from lwcgen.verify.processors.thumb2 import CortexM3
from lwcgen.verify.processors.thumb_dsp import CortexM4

# By core, or else by architecture.
PROCESSORS: dict[str, type[Processor]] = {
    "avr": Avr,
    "msp430": Msp430,
    "cortex-m0": CortexM0,
    "cortex-m3": CortexM3,
    "cortex-m4": CortexM4,
}
KEY, BLOCK = "the key", "the block"  # the names of the unknown inputs
_PAGE = 256
_STACK_ALIGNMENT = 16


class Placement(NamedTuple):
    """Where the arguments lie."""

    offset: int  # of the block and the key, past the start of a page
    drifts: bool = False  # by an unknown 0 to 255 bytes more


class Argument(NamedTuple):
    name: str
    size: int
    offset: int
    contents: Word  # empty if it is uninitialised
    writable: bool
    alignment: int = 1


class Caller:
    stack_bytes = 4096

    def __init__(
        self, processors: Sequence[Processor], library: Library, ram: int, deadline: Deadline
    ) -> None:
        """`ram` is the first address of RAM."""
        self.processors = processors
        self.processor = processors[0]  # the one in use
        self.kept: list[tuple[str, Kept]] = []  # by function, what is not plainly restored
        self.function = ""  # the one in progress
        self._library = library
        self._deadline = deadline
        self._free_ram = max([ram, *(segment.stop for segment in library.image.static)])
        self._expanded: dict[tuple[Processor, int, int, Placement], Word] = {}
        self._drift = Drift(self.processor.graph, 16) if isinstance(self.processor, Avr) else None

    @property
    def placements(self) -> list[Placement]:
        """Together these cover every alignment that a caller may choose.

        All but the first straddle a page, which exposes an OR that stands in for an addition.
        """
        if self._drift:
            return [Placement(0, drifts=True)]
        word = self.processor.word_alignment
        skews = [0] if self._library.manifest.api.aligned else range(1, word)
        return [Placement(0), *(Placement(_PAGE - word + skew) for skew in skews)]

    def follow(self, route: Route, key: Word, block: Word, placement: Placement) -> list[Word]:
        """Each block after the route's calls."""
        if isinstance(self.processor, Avr):
            self.processor.drift = self._drift if placement.drifts else None
        data = Argument(BLOCK, len(block) // 8, placement.offset, block, writable=True)
        return [self._call(route.function, [data, *self._keys_for(route, key, placement)])]

    def _keys_for(self, route: Route, key: Word, placement: Placement) -> list[Argument | int]:
        if route.schedule is None:
            return [self._library.address(route.baked)] if route.baked else []
        keys = self._expand(route.schedule, route.keys_type, key, placement)
        return [self._keys(len(keys) // 8, keys, placement)]

    def _expand(self, schedule: str, keys_type: str, key: Word, placement: Placement) -> Word:
        size = self._library.sizes[keys_type]
        case = (self.processor, self._library.address(schedule), size, placement)
        if case not in self._expanded:
            source = Argument(KEY, len(key) // 8, placement.offset, key, writable=False)
            self._expanded[case] = self._call(schedule, [source, self._keys(size, (), placement)])
        return self._expanded[case]

    def _keys(self, size: int, contents: Word, placement: Placement) -> Argument:
        """An expanded key is aligned as its type is, and no more."""
        alignment = self._library.keys_alignment
        offset = placement.offset // alignment * alignment or alignment
        return Argument("the expanded key", size, offset, contents, not contents, alignment)

    def _call(self, function: str, arguments: list[Argument | int]) -> Word:
        """Returns the contents of the one writable argument. A number is passed as it is."""
        self.function = function
        processor = self.processor
        # An expanded key is read at another address than it was written, so it holds no pointer.
        free = self._free_ram + (_PAGE if function.endswith("_schedule") else 0)
        buffers, pointers = [], []
        for argument in arguments:
            if isinstance(argument, int):
                pointers.append(words.constant(argument, len(processor.pointer(0))))
                continue
            start = (free // _PAGE + 1) * _PAGE + argument.offset
            free = start + argument.size
            buffers.append(
                Buffer(argument.name, range(start, free), argument.writable, argument.alignment)
            )
            pointers.append(processor.pointer(start))
        floor = (free // _STACK_ALIGNMENT + 2) * _STACK_ALIGNMENT
        memory = Memory(processor.graph, buffers, range(floor, floor + self.stack_bytes))
        given = (argument for argument in arguments if isinstance(argument, Argument))
        for argument, buffer in zip(given, buffers, strict=True):
            memory.fill(buffer.addresses.start, argument.contents)
        processor.prepare(memory)
        kept = processor.call(self._library.address(function), pointers, self._deadline)
        self.kept += [(function, item) for item in kept if item.actual != item.expected]
        if self._library.scrubs:
            _require_no_secret(processor)
        (output,) = (buffer.addresses for buffer in buffers if buffer.writable)
        return memory.load(output.start, len(output))


def _require_no_secret(processor: Processor) -> None:
    for name, word in processor.leftovers().items():
        if {KEY, BLOCK}.intersection(processor.graph.sources(word)):
            raise VariesError(f"what is left in {name}", word)


def caller_for(graph: Graph, library: Library, part: Cpu, deadline: Deadline) -> Caller:
    """`part` gives the sizes of the memories, and runs nothing."""
    image = library.image
    model = PROCESSORS.get(image.platform.core) or PROCESSORS[image.platform.arch]
    processor = model(graph, image, part.flash_bytes)
    processor.reserve(library.reserved)
    return Caller([processor], library, part.ram.start, deadline)
