"""Decides which values live in scratch memory, and which of them share a stack slot."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import count

from msgspec import Struct

from lwcgen.generator.ir.costs import Costs
from lwcgen.generator.ir.flat import Constant
from lwcgen.generator.ir.nodes import Carried, Kind, Loop, Operation, Value
from lwcgen.generator.passes.roll_cells.packing import Packer
from lwcgen.generator.passes.roll_cells.units import (
    Pack,
    Straight,
    Unit,
    UnitLoop,
    every_unit,
    made_by,
    read_by,
)

# The moments at which a value needs its slot. While a unit runs, one that a single lane reads or
# writes is marked with that lane, since a lane may write where it has read.
Lifetime = dict[int, int | None]


class Slot(Struct, eq=False):
    """A stack slot: values that follow each other in one limb, as those of a loop variable do."""

    values: list[Value]
    lifetime: Lifetime


def interfere(one: Lifetime, other: Lifetime) -> bool:
    return not one.keys().isdisjoint(other) and any(
        one[at] is None or one[at] != other[at] for at in one.keys() & other.keys()
    )


_InMemory = dict[UnitLoop, list[Carried]]  # the variables that have left a loop's `carried`


def assign_slots(units: list[Unit], costs: Costs) -> dict[Value, Slot]:
    """Moves loop variables into memory, with copies where they cannot be updated in place."""
    in_memory: _InMemory = defaultdict(list)
    in_scratch = _in_scratch(units, in_memory)
    lifetimes = _Liveness(units, in_scratch, in_memory).lifetimes
    slots = {value: Slot([value], lifetimes[value]) for value in in_scratch}
    loops = [unit for unit in every_unit(units) if type(unit) is Loop]
    for each in (each for loop in loops for each in in_memory[loop]):
        _merge(slots, each.value, each.following)
    for each in (each for loop in loops for each in in_memory[loop]):
        _merge(slots, each.value, each.initial)
    for straight in (unit for unit in every_unit(units) if isinstance(unit, Straight)):
        _update_in_place(straight.line, slots)
    _add_copies(units, slots, Packer(costs), in_memory)
    lifetimes = _Liveness(units, slots, in_memory).lifetimes
    for slot in dict.fromkeys(slots.values()):
        slot.lifetime = {at: lane for value in slot.values for at, lane in lifetimes[value].items()}
    return slots


def _in_scratch(units: list[Unit], in_memory: _InMemory) -> dict[Value, None]:
    """The values that packs read and write, and the loop variables that those touch."""
    in_scratch: dict[Value, None] = {}
    for unit in units:
        if isinstance(unit, Pack):
            in_scratch.update((v, None) for column in unit.inputs + unit.outputs for v in column)
        elif type(unit) is Loop:
            inside = _in_scratch(unit.head + unit.tail, in_memory)
            # A variable that is only handed on goes with those around it.
            while moved := [c for c in unit.carried if c.value in inside or c.following in inside]:
                in_memory[unit] += moved
                unit.carried = [each for each in unit.carried if each not in moved]
                inside.update((v, None) for c in moved for v in (c.value, c.following, c.initial))
            in_scratch |= {value: None for value in inside if not isinstance(value, Constant)}
    return in_scratch


def _merge(slots: dict[Value, Slot], one: Value, other: Value) -> None:
    kept, gone = slots[one], slots.get(other)
    if gone and gone is not kept and not interfere(kept.lifetime, gone.lifetime):
        kept.values += gone.values
        kept.lifetime = kept.lifetime | gone.lifetime
        slots.update(dict.fromkeys(gone.values, kept))


def _update_in_place(line: list[Operation], slots: dict[Value, Slot]) -> None:
    """Lets a value share the slot of its only source, as when a cell takes in a round key."""
    sources: dict[Value, set[Value]] = {}
    for operation in line:
        read = {v for each in operation.operands for v in sources.get(each, {each}) if v in slots}
        for result in operation.results:
            sources[result] = read
            if result in slots and len(read) == 1:
                _merge(slots, result, *read)


def _add_copies(
    units: list[Unit], slots: dict[Value, Slot], packer: Packer, in_memory: _InMemory
) -> None:
    """Copies a loop variable's first and next values into its slot, unless they are there."""
    for loop in [unit for unit in units if type(unit) is Loop]:
        _add_copies(loop.head, slots, packer, in_memory)
        _add_copies(loop.tail, slots, packer, in_memory)
        for end, block, at in (
            ("following", loop.tail, len(loop.tail)),
            ("initial", units, units.index(loop)),
        ):
            moves = {
                slots[each.value]: each
                for each in in_memory[loop]
                if slots.get(getattr(each, end)) is not slots[each.value]
            }
            sources = {slot: getattr(each, end) for slot, each in moves.items()}
            # A variable that stays in a register takes its value only after the copies.
            exposed = [each for each in loop.carried if slots.get(getattr(each, end)) in moves]
            block[at:at] = _fetch_early(exposed, end) + _copy(sources, slots, packer)
            for slot, each in moves.items():
                setattr(each, end, slot.values[-1])


def _fetch_early(variables: list[Carried], end: str) -> list[Unit]:
    """Brings the initial or following value of each variable into a register, to be taken there."""
    line = []
    for each in variables:
        line.append(_moved(getattr(each, end)))
        setattr(each, end, line[-1].results[0])
    return [Straight(line)] if line else []


def _moved(source: Value) -> Operation:
    return Operation(Kind.XOR, (Value(source.name),), (source, Constant(0)), note="move the cells")


def _copy(sources: Mapping[Slot, Value], slots: dict[Value, Slot], packer: Packer) -> list[Unit]:
    """Copies a value into each slot. What would be overwritten too soon is put aside first."""

    def copies(moves: Iterable[tuple[Slot, Value]]) -> list[Unit]:
        line = []
        for slot, source in moves:
            line.append(_moved(source))
            slot.values.append(value := line[-1].results[0])
            slots[value] = slot
        return [*packer.pack(line, made_by(line))[0]]

    aside = {value: Slot([], {}) for value in sources.values() if slots.get(value) in sources}
    units = copies((slot, value) for value, slot in aside.items())
    return units + copies(
        (slot, aside[value].values[0] if value in aside else value)
        for slot, value in sources.items()
    )


class _Liveness:
    """Finds the lifetime of each value in scratch memory."""

    def __init__(
        self, units: list[Unit], in_scratch: Collection[Value], in_memory: _InMemory
    ) -> None:
        self._in_memory = in_memory
        self.lifetimes: dict[Value, Lifetime] = defaultdict(dict)
        self._in_scratch = set(in_scratch)
        self._moments = count()
        self._block(units, set())

    def _mark(self, values: Iterable[Value], lanes: Mapping[Value, int | None] = {}) -> None:
        moment = next(self._moments)
        for value in self._in_scratch.intersection(values):
            self.lifetimes[value][moment] = lanes.get(value)

    def _block(self, units: list[Unit], live: set[Value]) -> set[Value]:
        """Works backwards from what is `live` after `units`, to what is before them."""
        self._mark(live)
        for unit in reversed(units):
            if type(unit) is Loop:
                live = self._rounds(unit, live)
            else:
                lanes: dict[Value, int | None] = {}
                lines = unit.lanes if isinstance(unit, Pack) else [unit.line]
                for number, lane in enumerate(lines):
                    for value in read_by(lane):
                        lanes[value] = None if value in lanes or value in live else number
                    lanes.update(dict.fromkeys(made_by(lane), number))
                made = made_by(unit.line)
                self._mark(live | made)
                self._mark(live | lanes.keys(), lanes)
                live = (live | lanes.keys()) - made
            self._mark(live)
        return live

    def _rounds(self, loop: UnitLoop, after: set[Value]) -> set[Value]:
        carried = loop.carried + self._in_memory[loop]
        read: set[Value] = set()
        made: set[Value] = set()
        for unit in every_unit([loop]):
            if type(unit) is Loop:
                for each in unit.carried + self._in_memory[unit]:
                    read.update([each.following] + [each.initial] * (unit is not loop))
                    made.add(each.value)
            else:
                read |= read_by(unit.line)
                made |= made_by(unit.line)
        throughout = (after | read) - made
        live = self._block(loop.tail, throughout | {each.following for each in carried})
        live = self._block(loop.head, live | after)
        self._mark(live | {each.value for each in carried})
        return throughout | {each.initial for each in carried}
