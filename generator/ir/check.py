"""Checks the invariants that `nodes.py` states, so that a broken pass is caught where it ran."""

from collections.abc import Hashable, Iterable
from itertools import islice

from lwcgen.generator.ir.flat import Constant
from lwcgen.generator.ir.nodes import (
    SHIFTS,
    Address,
    Base,
    Buffer,
    Fill,
    Function,
    Kind,
    Loop,
    Operation,
    Statement,
    Table,
    Value,
)
from lwcgen.generator.ir.printer import to_text

_OPERANDS = {
    **dict.fromkeys((Kind.NOT, Kind.REVERSE_BYTES, Kind.LOOKUP), 1),
    **dict.fromkeys((Kind.XOR, Kind.AND, Kind.OR, Kind.SHUFFLE_BYTES), 2),
    Kind.CONST: 0,
    Kind.XOR_IF: 3,
}


class BrokenInvariantError(Exception):
    """Says which statement breaks which rule."""


def check(function: Function, *, constants_defined: bool) -> None:
    """Until `constants_defined`, an operand may be a `Constant`, which nothing defines."""
    _Checker(function, constants_defined).block(function.body, (), [])


class _Checker:
    """Walks one function in the order of its execution."""

    def __init__(self, function: Function, constants_defined: bool) -> None:
        self._function = function
        self._constants_defined = constants_defined
        self._is_visible: dict[Value, bool] = {}  # for every value that has been assigned
        self._good_shapes: set[Hashable] = set()
        self._is_written = {Buffer.SCRATCH: True, **dict(function.signature)}

    def block(
        self, body: list[Statement], counts: tuple[int, ...], strides: list[dict[Base, int]]
    ) -> None:
        """Each enclosing loop has its passes in `counts`, and its bases' steps in `strides`."""
        for each in body:
            if type(each) is Loop:
                self._loop(each, counts, strides)
                continue
            try:
                self._assign(each.results, each.operands)
                sizes = len(each.results), len(each.operands)
                shape = each.kind, sizes, each.number, each.picks, not each.table, not each.address
                if shape not in self._good_shapes:
                    self._shape(each)
                    self._good_shapes.add(shape)
                if each.table and (host := each.table.host):
                    _require(host.may_host(each.table), "reads a host that lacks its entries")
                if each.address:
                    self._access(each, each.address, counts, strides)
            except BrokenInvariantError as error:
                raise BrokenInvariantError(f"`{to_text([each])}` {error}") from None

    def _loop(self, loop: Loop, counts: tuple[int, ...], strides: list[dict[Base, int]]) -> None:
        _require(loop.count >= 2, "a loop has fewer than two passes")
        carried, strides = loop.carried, [*strides, {}]
        self._assign([x.value for x in carried], [x.initial for x in carried], "a loop variable ")
        self.block(loop.head, (*counts, loop.count), strides)
        before_tail = len(self._is_visible)
        self.block(loop.tail, (*counts, loop.count - 1), strides)
        self._assign((), [x.following for x in carried], "a loop variable ")
        # The last pass skips the tail, so what that defines is not visible after the loop.
        in_tail = islice(reversed(self._is_visible), len(self._is_visible) - before_tail)
        self._is_visible.update(dict.fromkeys(in_tail, False))

    def _assign(self, results: Iterable[Value], operands: Iterable[Value], who: str = "") -> None:
        is_visible = self._is_visible
        for value in operands:
            if not is_visible.get(value):
                if not isinstance(value, Constant):
                    raise BrokenInvariantError(f"{who}reads a value that is not defined")
                if self._constants_defined:
                    raise BrokenInvariantError(f"{who}still has a constant operand")
        for value in results:
            if value in is_visible:
                raise BrokenInvariantError(f"{who}assigns a value for the second time")
            is_visible[value] = True

    def _shape(self, operation: Operation) -> None:
        kind, bits = operation.kind, self._function.limb_bits
        counts = results, operands = len(operation.results), len(operation.operands)
        if kind in _OPERANDS:
            fits = counts == (1, _OPERANDS[kind])
            _require((operation.table is None) != (kind is Kind.LOOKUP), "has a wrong table")
            _require(0 <= operation.number < 1 << bits, "has a number that fits no limb")
        elif kind in SHIFTS:
            fits = 0 < results == operands
            _require(0 < operation.number < bits, "shifts by nothing, or by a whole limb")
        elif kind in (Kind.ADD, Kind.SUB, Kind.MUL):
            fits = 0 < 2 * results == operands
        elif kind is Kind.MUL_DOUBLE:
            fits = counts == (2, 2)
        elif kind in (Kind.ROTL_BY, Kind.ROTR_BY):
            fits = results.bit_count() == 1 and operands == results + 1
        elif kind is Kind.PICK:
            fits = results == 1 and len(operation.picks) == bits
            sources = (each for each in operation.picks if not isinstance(each, Fill))
            _require(
                all(at < operands and bit < bits for at, bit in sources),
                "picks a bit that its operands do not have",
            )
        else:
            fits = results == (kind is Kind.LOAD) and 1 <= results + operands <= 2
            _require(operation.address is not None, "has no address")
        _require(fits, "has the wrong number of operands or results")

    def _access(
        self,
        operation: Operation,
        address: Address,
        counts: tuple[int, ...],
        strides: list[dict[Base, int]],
    ) -> None:
        base, size = address.base, address.size
        _require(size.bit_count() == 1 and 8 * size <= self._function.limb_bits, "has a bad size")
        _require(len(address.strides) == len(counts), "needs one stride for each loop around it")
        low = high = address.offset
        _require(not low % size, "is misaligned")
        for known, stride, count in zip(strides, address.strides, counts, strict=True):
            _require(not stride % size, "is misaligned")
            is_shared = known.setdefault(base, stride) == stride
            _require(is_shared, "has another stride than an earlier access of its loop")
            low += min(stride, 0) * (count - 1)
            high += max(stride, 0) * (count - 1)
        room: int | None
        if isinstance(base, Table):
            is_written, room = False, base.size
        else:
            _require(base in self._is_written, "uses a buffer that the function does not take")
            is_written = self._is_written[base]
            room = self._function.scratch_bytes if base is Buffer.SCRATCH else None
        _require(is_written or operation.kind is Kind.LOAD, "writes to memory that is read-only")
        is_inside = low >= 0 and (room is None or high + size <= room)
        _require(is_inside or operation.index is not None, "reaches outside its memory")


def _require(holds: bool, complaint: str) -> None:
    if not holds:
        raise BrokenInvariantError(complaint)
