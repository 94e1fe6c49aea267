"""Rolls a straight line into loops."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import islice, product, tee

from lwcgen.generator.costs import LOOP_STEPS, Costs
from lwcgen.generator.plan.flat import Constant, substitute, with_operands
from lwcgen.generator.plan.ir import Buffer, Carried, Loop, Operation, Statement, Table, Value
from lwcgen.generator.plan.repeats import Repeat, find_repeats
from lwcgen.generator.plan.sequences import changing_bits

_ROUND_OPERATIONS = 4  # no round is shorter
_ROUNDS_SHARE = 8  # the rounds make up at least this fraction of their function
_ALWAYS_ROLLED = 1000  # operations in a repeat, whatever its share
_LONG_BODY = 200  # operations
_MANY_PASSES = 16
_TRIES = 12
_FEWEST_PERMUTED = 4


@dataclass(frozen=True, slots=True)
class Rolling:
    """`tight` rolls whatever saves bytes; otherwise only rounds are rolled, `unroll` to a pass."""

    unroll: int = 1
    tight: bool = False
    whole_passes: bool = False  # no loop exits in the middle
    lanes: bool = False  # tight, but independent passes are left to `loop_over_lanes`


class Roller:
    """Rolls one line in several ways, looking for its repeats only once."""

    def __init__(self, line: Sequence[Operation], costs: Costs) -> None:
        self._line = line
        self.costs = costs
        self._repeats: dict[tuple[bool, bool], list[Repeat]] = {}
        self._found: dict[Hashable, Iterator[Repeat]] = {}

    def roll(self, rolling: Rolling) -> list[Statement]:
        """Constants are still operands in the result."""
        if rolling.unroll > len(self._line):
            return list(self._line)
        return self._build(self._line, self._outermost(rolling), (), rolling, {})

    def length(self, rolling: Rolling) -> int:
        """The operations that are left, if only the outermost loops are counted."""
        repeats = self._outermost(rolling)
        return len(self._line) - sum(end - start - period for start, end, period in repeats)

    @property
    def longest_period(self) -> int:
        """The operations in a round, or 0 if there are no rounds to roll."""
        repeats = self._outermost(Rolling())
        rounds = (
            each for repeat in repeats for each in self._within(self._line, repeat) or [repeat]
        )
        return max((repeat.period for repeat in rounds), default=0)

    def _within(self, line: Sequence[Operation], repeat: Repeat) -> list[Repeat]:
        return self._inner(line[repeat.start : repeat.start + repeat.period], (), Rolling())

    def _outermost(self, rolling: Rolling) -> list[Repeat]:
        manner = rolling.tight, rolling.lanes
        if manner not in self._repeats:
            self._repeats[manner] = self._choose(self._line, (), rolling)
        return self._repeats[manner]

    def _choose(
        self, line: Sequence[Operation], kept: Collection[Value], rolling: Rolling
    ) -> list[Repeat]:
        """Repeats that do not overlap and are worth a loop, in order."""
        tight = rolling.tight
        shortest = (
            2 * _ROUND_OPERATIONS if tight else min(len(line) // _ROUNDS_SHARE, _ALWAYS_ROLLED)
        )
        chosen = []
        stretches = [(0, len(line))]
        while stretches:
            low, high = stretches.pop()
            if high - low < max(shortest, 2):
                continue
            for start, end, period in self._find(line[low:high], tight):
                if end - start < shortest:
                    break
                repeat = Repeat(low + start, low + end, period)
                if rolling.lanes:
                    repeat = _in_whole_steps(line, repeat)
                if self._is_worth_a_loop(line, repeat, kept, rolling.lanes):
                    chosen.append(repeat)
                    stretches += [(low, repeat.start), (repeat.end, high)]
                    break
        return sorted(chosen)

    def _find(self, line: Sequence[Operation], tight: bool) -> Iterator[Repeat]:
        """The first few repeats of `line`, which are sought only once."""
        key = (*line, tight)
        if key not in self._found:
            repeats = islice(find_repeats(line, 1 if tight else _ROUND_OPERATIONS), _TRIES)
            (self._found[key],) = tee(repeats, 1)
        return copy(self._found[key])

    def _inner(
        self, line: Sequence[Operation], kept: Collection[Value], rolling: Rolling
    ) -> list[Repeat]:
        """Inside a loop, only what runs long enough to be rounds of its own, unless tight."""
        if rolling.tight:
            return self._choose(line, kept, rolling)
        if len(line) < _LONG_BODY:
            return []
        repeats = self._choose(line, kept, rolling)
        return [
            each
            for each in repeats
            if each.end - each.start > min(_MANY_PASSES * each.period, 2 * _ALWAYS_ROLLED)
        ]

    def _is_worth_a_loop(
        self, line: Sequence[Operation], repeat: Repeat, kept: Collection[Value], as_rounds: bool
    ) -> bool:
        costs = self.costs
        start, end, period = repeat
        saved = sum(costs.of(each).size for each in line[start : start + period])
        saved = saved * ((end - start) / period - 1) - LOOP_STEPS * costs.copy.size
        if saved <= 0:
            return False
        folding = _Folding(line, repeat, kept)
        if as_rounds and not folding.are_rounds:
            return False
        varying = sum(
            isinstance(operand, Constant) and bool(changing_bits(operand))
            for operation in folding.body
            for operand in operation.operands
        )
        loading = varying * (3 * costs.copy.size + folding.count)
        return saved > loading + costs.bytes_to_shift(folding.waiting, len(folding.carried))

    def _build(
        self,
        line: Sequence[Operation],
        repeats: list[Repeat],
        kept: Collection[Value],
        rolling: Rolling,
        aliases: dict[Value, Value],
    ) -> list[Statement]:
        """`aliases` gains the new name of each value that a loop defines for later use."""
        line = list(line)
        body: list[Statement] = []
        done = 0
        for repeat in repeats:
            # It is the innermost rounds that are unrolled.
            inward = rolling.unroll > 1 and bool(self._within(line, repeat))
            start, end, period = repeat
            period *= 1 if inward else rolling.unroll
            # An exit in mid-loop costs a jump, which a short remainder does not repay.
            remainder = (end - start) % period
            if rolling.whole_passes or remainder <= (1 if rolling.tight else period // 8):
                end -= remainder
            if 2 * (end - start) < 3 * period:
                continue
            folding = _Folding(line, Repeat(start, end, period), kept)
            body += line[done:start]
            flat_inside = rolling.unroll > 1 and not inward
            body.append(self._loop(folding, None if flat_inside else rolling))
            line[end:] = [substitute(operation, folding.aliases) for operation in line[end:]]
            for value, alias in aliases.items():
                aliases[value] = folding.aliases.get(alias, alias)
            aliases.update(folding.aliases)
            kept = {folding.aliases.get(value, value) for value in kept}
            done = end
        return [*body, *line[done:]]

    def _loop(self, folding: "_Folding", rolling: Rolling | None) -> Loop:
        """`rolling` is for the loops inside, if there may be any."""
        head, tail = folding.body[: folding.exit], folding.body[folding.exit :]
        note = f"{folding.count} passes"
        if rolling is None:
            return Loop(folding.count, folding.carried, [*head], [*tail], note)
        renamed: dict[Value, Value] = {}
        following = {each.following for each in folding.carried}
        kept = {*following, *folding.aliases.values(), *(v for op in tail for v in op.operands)}
        new_head = self._build(head, self._inner(head, kept, rolling), kept, rolling, renamed)
        tail = [substitute(operation, renamed) for operation in tail]
        kept = {renamed.get(value, value) for value in following}
        folding.aliases = {old: renamed.get(new, new) for old, new in folding.aliases.items()}
        new_tail = self._build(tail, self._inner(tail, kept, rolling), kept, rolling, renamed)
        for each in folding.carried:
            each.following = renamed.get(each.following, each.following)
        return Loop(folding.count, folding.carried, new_head, new_tail, note)


def _in_whole_steps(line: Sequence[Operation], repeat: Repeat) -> Repeat:
    """The part of `repeat` that splits no step, which may be nothing."""
    start, end, period = repeat

    def is_cut(at: int) -> bool:
        return at in (0, len(line)) or line[at - 1].step != line[at].step

    start = next(
        (at for at in range(start, end - period) if is_cut(at) and is_cut(at + period)), end
    )
    return Repeat(
        start, next(at for at in range(end, start - 1, -1) if is_cut(at) or at == start), period
    )


class _Folding:
    """One repeat as a loop body, which is its first pass, and the values carried between passes."""

    def __init__(self, line: Sequence[Operation], repeat: Repeat, kept: Collection[Value]) -> None:
        start, end, period = repeat
        self.count = -((start - end) // period)
        self.exit = (end - start - 1) % period + 1
        self.carried: list[Carried] = []
        self.waiting = 0  # carried values that only hand on another carried value
        self._is_a_chain = False  # a pass reads what an earlier one made
        self._cycles: list[int] = []  # of each operand that takes earlier values in turn
        self._chains: dict[tuple[Value | None, tuple[Value | None, ...]], Value] = {}
        self._strides: dict[Buffer | Table, int] = {}
        # Each value of the repeat, with its own pass and its counterpart in the first.
        firsts = [result for each in line[start : start + period] for result in each.results]
        results = [result for each in line[start:end] for result in each.results]
        self._origins = dict(zip(results, product(range(self.count), firsts), strict=False))
        later = dict.fromkeys(value for operation in line[end:] for value in operation.operands)
        later.update((value, None) for value in (results if kept else ()) if value in kept)
        outputs = [value for value in later if value in self._origins]
        # What the first pass makes must wait out the whole loop; it can queue behind the inputs.
        self._queues = [value for value in firsts if value in later]
        self.body = [self._fold(line[at:end:period]) for at in range(start, start + period)]
        self.aliases = {value: self._last(value) for value in outputs}

    @property
    def are_rounds(self) -> bool:
        """Whether the passes hand on a state, if only by permuting it, and are not mere lanes."""
        if self.count in self._cycles:
            return False
        return self._is_a_chain or len(self._cycles) >= _FEWEST_PERMUTED

    def _fold(self, instances: Sequence[Operation]) -> Operation:
        columns = zip(*(each.operands for each in instances), strict=True)
        operation = with_operands(instances[0], tuple(map(self._operand, columns)))
        if address := operation.address:
            if len(instances) > 1 and (second := instances[1].address):
                self._strides[address.base] = second.offset - address.offset
            stride = self._strides.get(address.base, 0)
            operation.address = replace(address, strides=(*address.strides, stride))
        return operation

    def _operand(self, column: tuple[Value, ...]) -> Value:
        """What stands for an operand that is `column[i]` in pass `i`."""
        if all(isinstance(each, Constant) for each in column):
            return Constant.by_pass(column)
        for index, value in enumerate(column):
            if value in self._origins:
                self._is_a_chain |= index > 0
                return self._delayed(self._origins[value][1], column[:index])
        period = next(n for n in range(1, len(column) + 1) if column[n:] == column[:-n])
        if period == 1:
            return column[0]
        self._cycles.append(period)
        if period == self.count and (None, column) not in self._chains and self._queues:
            self._chains[None, column] = self._delayed(self._queues.pop(0), column)
        return self._cycled(column[:period])

    def _delayed(self, value: Value, before: tuple[Value | None, ...]) -> Value:
        """The values of `before`, then `value` as it was that many passes ago."""
        for skipped in reversed(range(len(before))):
            key = (value, before[skipped:])
            if key not in self._chains:
                following = self._chains.get((value, before[skipped + 1 :]), value)
                self._chains[key] = Value(value.name)
                initial = before[skipped] or Constant(0)
                self.carried.append(Carried(self._chains[key], initial, following))
                self.waiting += following is not value or before[skipped] is None
        return self._chains.get((value, before), value)

    def _cycled(self, cycle: tuple[Value, ...]) -> Value:
        """Values from before the loop, taken in turn."""
        if (None, cycle) not in self._chains:
            ring = [Value(each.name) for each in cycle]
            for turn, value in enumerate(ring):
                self._chains[None, cycle[turn:] + cycle[:turn]] = value
                self.carried.append(Carried(value, cycle[turn], ring[(turn + 1) % len(ring)]))
            self.waiting += len(ring)
        return self._chains[None, cycle]

    def _last(self, value: Value) -> Value:
        """Where `value` is once the loop has ended."""
        made_in, first = self._origins[value]
        delay = self.count - 1 - made_in
        longest: tuple[Value | None, ...] = ()
        for source, before in self._chains:
            if source is first and len(longest) < len(before) <= delay:
                longest = before
        return self._delayed(first, (None,) * (delay - len(longest)) + longest)
