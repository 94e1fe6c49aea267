"""What the search needs from a back end, be it assembly for one CPU, C or LLVM."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol, TypeVar

from msgspec import Struct

from lwcgen.generator.backends.breakdown import Share
from lwcgen.generator.ir.evaluate import Memory
from lwcgen.generator.ir.nodes import Function, Operation, Role, Table
from lwcgen.generator.ir.weights import Cost, Weights


class Environment(Struct, frozen=True):
    """What the user's options promise to every function, or ask of it."""

    aligned: bool = False  # the block and the key are aligned to a limb
    tables_in_ram: bool = False
    baked_keys: bool = False  # the expanded key is constant data, in flash
    reserved: tuple[str, ...] = ()  # registers to leave alone, as the user named them
    scrub: bool = False  # clear the dead stack and the scratch registers before returning
    scrub_all: bool = False  # all of those, whether or not they may hold a secret
    execute_only: bool = False  # code may be fetched but not read, so no literal lies in it


class Compiled(Protocol):
    """One function, costed on its own."""

    @property
    def cycles(self) -> int: ...

    @property
    def code_bytes(self) -> int: ...

    @property
    def stack_bytes(self) -> int: ...

    @property
    def tables(self) -> frozenset[Table]: ...


class PairFigures(NamedTuple):
    """Of the function that encrypts two blocks. Its flash and static RAM are what it adds."""

    cycles: int
    stack_bytes: int
    flash_bytes: int = 0
    static_ram_bytes: int = 0


class Figures(Struct, frozen=True):
    """Predictions for a library, with cycles from a function's first instruction through return."""

    cycles: Mapping[Role, int]
    stack_bytes: Mapping[Role, int]  # with the return address, where a call pushes one
    flash_bytes: int
    static_ram_bytes: int
    exact: bool  # False where a compiler has the last word
    scrub_cycles: Mapping[Role, int] = {}  # of `cycles`, for --scrub
    scrub_bytes: int = 0  # of `flash_bytes`
    pair: PairFigures | None = None
    table_bytes: int = 0  # of `flash_bytes`, if the figures are exact
    table_alignment: int = 1  # of the first table


class Frame(Struct, frozen=True):
    """The names, the banner and the keys that a library's files put around the code."""

    prefix: str
    banner: tuple[str, ...]  # the lines of the opening comment
    baked: Mapping[str, bytes]  # expanded keys to define in flash, by the end of their symbol


class Library(Protocol):
    """The functions of one variant, put together."""

    @property
    def figures(self) -> Figures: ...

    def run(self, role: Role, memory: Memory) -> None:
        """Executes in-process the very code that `files` prints."""

    def breakdown(self) -> tuple[Share, ...]:
        """Returns where the cycles and the bytes go, or nothing if the figures are not exact."""

    def files(self, frame: Frame) -> dict[str, bytes]:
        """Returns the core functions' source files by name, without the header and the modes."""


CompiledT = TypeVar("CompiledT", bound=Compiled)


class Backend(Protocol[CompiledT]):
    """Costs operations, compiles functions and links them."""

    @property
    def limb_widths(self) -> tuple[int, ...]:
        """The limb sizes in bits that it takes, the most natural first."""

    def cost(self, operation: Operation, limb_bits: int, weights: Weights) -> Cost:
        """Returns the cost of an operation on registers that it may overwrite. It must be fast."""

    def compile(self, function: Function, weights: Weights) -> CompiledT:
        """Compiles `function` without changing it. It never fails for lack of registers."""

    def link(
        self, functions: Mapping[Role, CompiledT], weights: Weights, rough: bool = False
    ) -> Library:
        """Links functions. Roles that map to one object become aliases of one function.

        A `rough` link leaves out slow steps that gain about as much for any functions.
        """
