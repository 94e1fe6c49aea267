"""Walks through the code's nodes in order, proving them equal to the spec's wherever they meet.

Random simulation proposes the pairs and proves nothing: a wrong proposal costs only time. In the
end two bits count as equal only if they have the same normal form.
"""

from collections.abc import Sequence
from typing import NamedTuple

from lwcgen.verify.limits import Deadline
from lwcgen.verify.logic.graph import Bit, Graph, Kind, Word
from lwcgen.verify.logic.simulation import Simulation
from lwcgen.verify.logic.tables import Table, ones
from lwcgen.verify.prover.forms import Form, Forms
from lwcgen.verify.prover.lemmas import Lemmas, Method

_MOST_FAILURES_IN_A_ROW = 6
_MOST_RIVALS = 8  # spec nodes with one trace, which differ rarely if at all


class Pair(NamedTuple):
    code: Bit
    spec: Bit


class Sweep:
    def __init__(
        self, graph: Graph, steps: Sequence[int], simulation: Simulation, deadline: Deadline
    ) -> None:
        """The spec is the nodes up to the last of `steps`, which end its word operations."""
        self.unproved: list[Pair] = []
        self._graph = graph
        self._simulation = simulation
        self._deadline = deadline
        self._forms = Forms(len(graph.variables))
        self._form_of = {0: 0} | {node: 2 << n for n, node in enumerate(graph.variables)}
        self._lookup: tuple[Table, Word] | None = None
        self._entry: list[Form] = []
        self._spec_bits: dict[int, list[Bit]] = {}  # by trace
        self._pending: list[Pair] = []
        self._unsettled: set[int] = set()  # the pending nodes, and the sums that hold them
        self._failures_in_a_row = 0
        self._lemmas = Lemmas(self._forms, self._absorb_spec(steps), deadline)

    @property
    def closed(self) -> dict[str, int]:
        return {method.value: self._lemmas.closed[method] for method in Method}

    def equal(self, code: Word, spec: Word) -> bool:
        """True if the two are proved equal; else `unproved` has the pairs that resisted."""
        self.unproved = []
        self._failures_in_a_row = 0
        for node in self._graph.cone(code + spec):
            if node not in self._form_of:
                self._visit(node)
            if self._failures_in_a_row >= _MOST_FAILURES_IN_A_ROW:
                return False
        self._settle()
        outputs = list(map(Pair, code, spec))
        self._pending = [pair for pair in outputs if self._difference(pair)]
        self._settle()
        return not any(map(self._difference, outputs))

    def form(self, bit: Bit) -> Form:
        form = self._form_of[bit >> 1] = self._forms.reduce(self._form_of[bit >> 1])
        return form ^ 1 if bit & 1 else form

    def _absorb_spec(self, steps: Sequence[int]) -> list[int]:
        """Returns the first atom of each layer: of operations that do not feed each other."""
        floors = [len(self._forms)]
        start = 0
        for end in steps:
            self._deadline.check(self._graph.place(2 * start))
            first = len(self._forms)
            for node in range(start, end):
                if node not in self._form_of:
                    self._define(node)
                self._index(node)
            gates = map(self._forms.gate, range(first, len(self._forms)))
            earlier = ones(first)
            if any((form & earlier) >> floors[-1] for gate in gates for form in gate.operands):
                floors.append(first)
            start = end
        return [*floors, len(self._forms)]

    def _index(self, node: int) -> None:
        bit = 2 * node ^ self._simulation.trace(2 * node) & 1
        rivals = self._spec_bits.setdefault(self._simulation.trace(bit), [])
        if len(rivals) < _MOST_RIVALS and all(self.form(bit) != self.form(r) for r in rivals):
            rivals.append(bit)

    def _define(self, node: int) -> None:
        kind, operands = self._graph.kinds[node], self._graph.operands[node]
        if kind is Kind.XOR:
            form = self.form(operands[0]) ^ self.form(operands[1])
        elif kind is Kind.MUX:
            condition, then, otherwise = map(self.form, operands)
            form = self._forms.mux(condition, then, otherwise, self._likeness(*operands))
        else:
            table, number = self._graph.columns[node]
            if self._lookup != (table, operands):  # the columns of one look-up are neighbours
                self._lookup = (table, operands)
                self._entry = self._forms.lookup(table, [self.form(bit) for bit in operands])
            form = self._entry[number]
        self._form_of[node] = form

    def _likeness(self, condition: Bit, then: Bit, otherwise: Bit) -> int:
        """Alike for gates with the same factors, however lemmas have rewritten their forms."""
        trace, always = self._simulation.trace, self._simulation.always
        f, g = trace(condition), trace(then) ^ trace(otherwise)
        return hash(frozenset(t ^ always if t & 1 else t for t in (f, g, f ^ g)))

    def _visit(self, node: int) -> None:
        if not node % 1024:
            self._deadline.check(self._graph.place(2 * node))
        operands = self._graph.operands[node]
        nonlinear = self._graph.kinds[node] is not Kind.XOR
        if any(bit >> 1 in self._unsettled for bit in operands):
            # Pairs wait until a gate needs one of them, so that a whole layer is proved at once.
            if nonlinear:
                self._settle()
            else:
                self._unsettled.add(node)
        self._define(node)
        bit = 2 * node ^ self._simulation.trace(2 * node) & 1
        rivals = self._spec_bits.get(self._simulation.trace(bit))
        if rivals and not (nonlinear and any(map(self._is_rare, operands))):
            self._propose(bit, rivals)

    def _is_rare(self, bit: Bit) -> bool:
        """Whether a bit looks constant and is not, so that simulation is blind to its effects."""
        trace = self._simulation.trace(bit)
        return trace in (0, self._simulation.always) and self.form(bit) > 1

    def _propose(self, bit: Bit, rivals: list[Bit]) -> None:
        pairs = [Pair(bit, rival) for rival in rivals]
        pair = min(pairs, key=lambda p: self._difference(p).bit_count()) if rivals[1:] else pairs[0]
        if self._difference(pair):
            self._pending.append(pair)
            self._unsettled.add(bit >> 1)
        else:
            self._lemmas.closed[Method.NORMAL_FORM] += 1
            self._form_of[bit >> 1] = self.form(pair.spec ^ bit & 1)  # equal, and stored once

    def _settle(self) -> None:
        pending, self._pending, self._unsettled = self._pending, [], set()
        if not pending:
            return
        if self._prove(pending):
            self._failures_in_a_row = 0
            return
        for pair in pending:  # one false pair can keep the true ones from being proved with it
            if len(pending) == 1 or not self._prove([pair]):
                self.unproved.append(pair)
                self._failures_in_a_row += 1
            if self._failures_in_a_row >= _MOST_FAILURES_IN_A_ROW:
                return

    def _prove(self, pairs: list[Pair]) -> bool:
        goals = [goal for goal in map(self._difference, pairs) if goal]
        return self._lemmas.prove(goals, self._graph.place(pairs[0].code))

    def _difference(self, pair: Pair) -> Form:
        return self.form(pair.code) ^ self.form(pair.spec)
