"""The plan IR: a cipher's functions as operations on limbs, with counted loops.

A limb is an unsigned number of `Function.limb_bits` bits: a register for assembly, an integer type
for C. Every value is a limb and is assigned once. A word that is wider than a limb is a run of
values, least significant first. All choices of technique, layout and unrolling have been made by
the time a plan exists; a back end only has to spell it well.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum
from typing import Generic, NamedTuple, cast, final

from msgspec import Struct
from typing_extensions import TypeVar

from lwcgen.generator.records import replace


class Value:
    """One limb. Values compare by identity; `name` is a hint for readers and is not unique."""

    __slots__ = ("name",)

    def __init__(self, name: str = "") -> None:
        self.name = name


@dataclass(frozen=True, slots=True)
class Table:
    """Constant data. Tables with equal contents are one table, whatever they are called."""

    entries: tuple[int, ...]
    entry_bytes: int
    name: str = field(default="table", compare=False)
    host: Table | None = None  # a wider table that stands in for it, with these as its low bytes
    _hash: int = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        sample = self.entries[:: len(self.entries) // 8 + 1]  # hashing all of them would be slow
        object.__setattr__(self, "_hash", hash(sample))

    def __hash__(self) -> int:
        return self._hash

    @property
    def stored(self) -> Table:
        """The table that takes the memory."""
        return self.host or self

    @property
    def size(self) -> int:
        return len(self.entries) * self.entry_bytes

    def may_host(self, guest: Table) -> bool:
        """Whether its entries are wider than the guest's, and have those as their low bytes."""
        if self.entry_bytes <= guest.entry_bytes:
            return False
        mask = ~(-1 << 8 * guest.entry_bytes)
        return tuple([each & mask for each in self.entries]) == guest.entries


def table_of(entries: Iterable[int], name: str) -> Table:
    """A table with entries no wider than they need to be."""
    entries = tuple(entries)
    needed = (max(entries).bit_length() + 7) // 8
    return Table(entries, 1 << max(needed - 1, 0).bit_length(), name)


class Buffer(Enum):
    """The memory that a function's arguments point to, and its own."""

    __hash__ = object.__hash__

    BLOCK = "block"
    SECOND = "second"  # the other block of a pair
    KEY = "key"
    KEYS = "keys"  # the expanded key: always aligned, and opaque to the caller
    TWEAK = "tweak"
    FRAME = "frame"  # what the steps of a scheme work on: always aligned
    KEPT = "kept"  # what a scheme's schedule keeps for its steps: likewise
    SCRATCH = "scratch"  # `Function.scratch_bytes` of stack: aligned to a limb, and uninitialised


# The caller's plain bytes, which lie at any address unless it promises otherwise.
BYTE_BUFFERS = frozenset(Buffer) - {Buffer.KEYS, Buffer.FRAME, Buffer.KEPT, Buffer.SCRATCH}


Base = Buffer | Table


class Address(Struct, frozen=True):
    """`size` bytes at `offset + sum(stride * pass)`, over the enclosing loops, outermost first.

    The bytes are a little-endian number, zero-extended to a limb. `size` is a power of two that
    divides the address. Within a loop, all accesses to one base share that loop's stride, so one
    moving pointer serves a base. A table as a base holds constants that vary from pass to pass.

    An access to a buffer in RAM may take a last operand, its index: that many more bytes. An index
    comes from constants alone, never from the key or the block.
    """

    base: Base
    offset: int
    size: int
    strides: tuple[int, ...] = ()


class Kind(Enum):
    """What an operation does. `n` is the number of its results."""

    __hash__ = object.__hash__  # Enum's own is slow, and kinds are hashed all the time

    CONST = "const"  # `number`; a back end folds it into its users where it can
    LOAD = "load"  # from `address`
    STORE = "store"  # the low bytes of its first operand, to `address`
    NOT = "not"
    XOR = "xor"
    AND = "and"
    OR = "or"
    ADD = "add"  # two words of n limbs each
    SUB = "sub"
    MUL = "mul"  # the low half of the product
    MUL_DOUBLE = "mul_double"  # both limbs of the product of two limbs; only from `expand-products`
    SHL = "shl"  # one word of n limbs, by `number`, with 0 < number < limb_bits
    SHR = "shr"
    ROTL = "rotl"  # likewise; whole limbs are renaming, so this is every fixed rotation
    ROTL_BY = "rotl_by"  # a word of n limbs, n a power of two, by a last operand modulo its bits
    ROTR_BY = "rotr_by"
    REVERSE_BYTES = "reverse_bytes"
    SHUFFLE_BYTES = "shuffle_bytes"  # each byte of the second operand picks one of the first, or 0
    LOOKUP = "lookup"  # `table.entries[operand]`; the operand is always in range
    PICK = "pick"  # bit i of the result is the bit that `picks[i]` names
    XOR_IF = "xor_if"  # first operand, XOR the third if bit `number` of the second is set


SHIFTS = (Kind.SHL, Kind.SHR, Kind.ROTL)


class Fill(Enum):
    """A bit of a `PICK` that comes from no operand."""

    __hash__ = object.__hash__

    ZERO = "zero"
    ANY = "any"  # nothing depends on it


Pick = tuple[int, int] | Fill  # the operand's number, and its bit


class Operation(Struct, eq=False):
    """One step of a plan. `note` names the parts of the spec that it serves; see `notes.py`."""

    kind: Kind
    results: tuple[Value, ...]
    operands: tuple[Value, ...]
    number: int = 0
    address: Address | None = None
    table: Table | None = None
    picks: tuple[Pick, ...] = ()
    note: str = ""
    step: int = 0  # a straight line may be split where this changes
    stage: str = ""  # likewise, but coarser, and the same in every round
    round: int = 0  # counts the passes of the spec's outer loops

    @property
    def index(self) -> Value | None:
        """The operand that an indexed load or store adds to its address."""
        is_indexed = self.address and len(self.operands) + len(self.results) == 2
        return self.operands[-1] if is_indexed else None


# The back ends put their own instructions and registers into the same loops.
LeafT = TypeVar("LeafT", default=Operation)
ValueT = TypeVar("ValueT", default=Value)


class Carried(Struct, Generic[ValueT], eq=False):
    """A loop variable: `initial` in the first pass, then what `following` was in the last one."""

    value: ValueT
    initial: ValueT
    following: ValueT


@final  # so `type(x) is Loop` tells, which takes a fifth of the time of a failing `isinstance`
class Loop(Struct, Generic[LeafT, ValueT], eq=False):
    """Runs `head` `count` times (at least twice), and `tail` between one `head` and the next.

    The carried values all change at once, after `tail`. What `head` defines and the carried values
    stay visible after the loop, as the last pass left them; so do values from before the loop.
    """

    count: int
    carried: list[Carried[ValueT]]
    head: list[LeafT | Loop[LeafT, ValueT]]
    tail: list[LeafT | Loop[LeafT, ValueT]]
    note: str = ""
    origin: Loop[LeafT, ValueT] | None = None  # the loop that register allocation made it from
    holds: tuple[tuple[int, str], ...] = ()  # after allocation: registers, and what they carry


Statement = Operation | Loop


class Parameter(NamedTuple):
    """A pointer that a function takes."""

    buffer: Buffer
    is_written: bool


Signature = tuple[Parameter, ...]


class Role(Enum):
    """A function of the emitted API; the value ends its symbol."""

    __hash__ = object.__hash__

    ENCRYPT_SCHEDULE = "encrypt_schedule"
    DECRYPT_SCHEDULE = "decrypt_schedule"
    ENCRYPT = "encrypt"
    DECRYPT = "decrypt"
    PERMUTE = "permute"
    UNPERMUTE = "unpermute"
    ENCRYPT_PAIR = "encrypt_pair"

    @classmethod
    def named(cls, name: str) -> Role:
        """A role beyond the fixed ones, for a function of a scheme. Its plan has the signature."""
        if name not in _NAMED:
            _NAMED[name] = role = object.__new__(cls)
            role._name_ = role._value_ = name
        return _NAMED[name]

    @property
    def signature(self) -> Signature:
        return _SIGNATURES[self]

    @property
    def arguments(self) -> tuple[Buffer, ...]:
        return _ARGUMENTS[self]


_NAMED: dict[str, Role] = {}
_OF_SCHEDULES = Parameter(Buffer.KEY, False), Parameter(Buffer.KEYS, True)
_OF_CIPHERS = Parameter(Buffer.BLOCK, True), Parameter(Buffer.KEYS, False)
_SIGNATURES: dict[Role, Signature] = {
    Role.ENCRYPT_SCHEDULE: _OF_SCHEDULES,
    Role.DECRYPT_SCHEDULE: _OF_SCHEDULES,
    Role.ENCRYPT: _OF_CIPHERS,
    Role.DECRYPT: _OF_CIPHERS,
    Role.PERMUTE: _OF_CIPHERS[:1],
    Role.UNPERMUTE: _OF_CIPHERS[:1],
    Role.ENCRYPT_PAIR: (_OF_CIPHERS[0], Parameter(Buffer.SECOND, True), _OF_CIPHERS[1]),
}
_ARGUMENTS = {role: tuple(each.buffer for each in role.signature) for role in Role}

SCHEDULE_OF = {Role.ENCRYPT: Role.ENCRYPT_SCHEDULE, Role.DECRYPT: Role.DECRYPT_SCHEDULE}


class Function(Struct, eq=False):
    """A plan. `signature` lists the pointers that it takes, by default those of its role."""

    role: Role
    limb_bits: int
    body: list[Statement]
    scratch_bytes: int = 0
    keeps_loops: bool = False  # the user has asked for them, so none may be written out
    signature: Signature = ()

    def __post_init__(self) -> None:
        self.signature = self.signature or self.role.signature

    @property
    def arguments(self) -> tuple[Buffer, ...]:
        return tuple([each.buffer for each in self.signature])

    @property
    def line(self) -> list[Operation]:
        """The body of a function that has no loops yet."""
        return cast("list[Operation]", self.body)

    def with_body(self, body: Iterable[Statement]) -> Function:
        return replace(self, body=list(body))
