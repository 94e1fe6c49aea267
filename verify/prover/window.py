"""A small circuit cut out of the forms: the newest gates behind some goals, over free inputs.

What holds for all values of the inputs holds for the values that they really take, so an identity
of a window is an identity of the whole.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from lwcgen.verify.logic.gf2 import Span, combine, merge_overlapping, set_bits
from lwcgen.verify.logic.tables import ones
from lwcgen.verify.prover.forms import Form, Forms, Gate


class Circuit(NamedTuple):
    """Gates over a numbering of their own: the constant 1, the inputs, the gates' results."""

    inputs: int
    gates: tuple[Gate, ...]

    def evaluate(self, inputs: Sequence[int], patterns: int) -> list[int]:
        """The trace of every atom."""
        traces = [ones(patterns), *inputs]
        for gate in self.gates:
            operands = [combine(operand, traces) for operand in gate.operands]
            if gate.table:
                traces.extend(gate.table.apply(operands, patterns))
            else:
                condition, then, otherwise = operands
                traces.append(condition & (then ^ otherwise) ^ otherwise)
        return traces

    def supports(self) -> list[int]:
        """For every atom, the set of inputs that it depends on, numbered as atoms."""
        supports = [0, *(2 << number for number in range(self.inputs))]
        for gate in self.gates:
            shared = support(reduce(or_, gate.operands), supports)
            supports.extend(shared for _ in gate.results)
        return supports


def support(form: Form, supports: Sequence[int]) -> int:
    return reduce(or_, (supports[atom] for atom in set_bits(form)), 0)


class Piece(NamedTuple):
    """A connected part of a circuit."""

    circuit: Circuit
    atoms: list[int]  # for each of its atoms, the number in the whole


def pieces(circuit: Circuit) -> list[Piece]:
    supports = circuit.supports()
    groups = merge_overlapping([supports[gate.first] for gate in circuit.gates])
    group_of = {atom: group for group in groups for atom in set_bits(group)}
    members: dict[int, list[Gate]] = {}
    for gate in circuit.gates:
        members.setdefault(group_of.get(supports[gate.first].bit_length() - 1, 0), []).append(gate)
    constants = members.get(0, [])  # gates of no input, whose results any piece may use
    return [
        _piece(sorted(set_bits(group)), sorted({*gates, *constants}, key=lambda gate: gate.first))
        for group, gates in members.items()
    ]


def _piece(inputs: list[int], gates: list[Gate]) -> Piece:
    atoms = [0, *inputs, *(atom for gate in gates for atom in gate.results)]
    number = {atom: position for position, atom in enumerate(atoms)}
    renumbered = (
        Gate(table, tuple(sum(1 << number[a] for a in set_bits(f)) for f in forms), number[first])
        for table, forms, first in gates
    )
    return Piece(Circuit(len(inputs), tuple(renumbered)), atoms)


class Window:
    """The gates behind `goals` whose atoms are at or above `floor`."""

    def __init__(self, forms: Forms, goals: Iterable[Form], floor: int) -> None:
        self._floor = floor
        self._below = ones(floor) - 1
        gates = _gates_behind(forms, reduce(or_, goals), floor)
        self._span = Span()
        leaves = dict.fromkeys(form & self._below for gate in gates for form in gate.operands)
        self._leaves = {leaf: self._span.include(leaf) for leaf in leaves}
        self._results = [atom for gate in gates for atom in gate.results]
        inputs = len(self._span.basis)
        self._numbers = {atom: 1 + inputs + n for n, atom in enumerate(self._results)}
        self.circuit = Circuit(inputs, tuple(map(self._renumber, gates)))

    @property
    def inputs(self) -> Sequence[Form]:
        return self._span.basis

    def inward(self, goal: Form) -> Form | None:
        """A goal over the circuit's atoms, unless it has terms that the circuit does not see."""
        leaf = self._span.find(goal & self._below)
        seen = all(self._floor + n in self._numbers for n in set_bits(goal >> self._floor))
        return self._inward(goal, leaf) if seen and leaf is not None else None

    def outward(self, atoms: Iterable[int]) -> Form:
        """The XOR of some of the circuit's atoms, as a form of the whole."""
        form, inputs = 0, self.inputs
        for atom in atoms:
            if atom > len(inputs):
                form ^= 1 << self._results[atom - len(inputs) - 1]
            else:
                form ^= inputs[atom - 1] if atom else 1
        return form

    def _renumber(self, gate: Gate) -> Gate:
        operands = (self._inward(f, self._leaves[f & self._below]) for f in gate.operands)
        return Gate(gate.table, tuple(operands), self._numbers[gate.first])

    def _inward(self, form: Form, leaf: int) -> Form:
        results = sum(1 << self._numbers[self._floor + n] for n in set_bits(form >> self._floor))
        return results | leaf << 1 | form & 1


def _gates_behind(forms: Forms, atoms: int, floor: int) -> list[Gate]:
    gates = []
    wanted = atoms >> floor
    while wanted:
        table, operands, first = forms.gate(floor + wanted.bit_length() - 1)
        gates.append(Gate(table, tuple(map(forms.reduce, operands)), first))
        wanted = (wanted | reduce(or_, gates[-1].operands) >> floor) & ones(first - floor)
    return gates[::-1]
