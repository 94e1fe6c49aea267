"""Finishes a partial solution: each output becomes an XOR of shifted, masked and picked sources."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from lwcgen.dsl.gf2 import set_bits
from lwcgen.generator.ir.costs import Costs
from lwcgen.generator.ir.evaluate import rotate_left
from lwcgen.generator.ir.flat import Constant
from lwcgen.generator.ir.nodes import SHIFTS, Fill, Kind, Operation, Pick, Value
from lwcgen.generator.lowering.linear.problem import (
    Block,
    PartialSolution,
    cheapest_move,
    diagonals,
    images,
)
from lwcgen.generator.lowering.linear.spreads import (
    Spread,
    add_spreads,
    isolated_bits,
    weigh_spreads,
)
from lwcgen.generator.synthesis.xor_programs import xor_program

_LARGEST_SEARCH = 2048  # values times rows, in a search for common sums

_Move = tuple[int, int, int, int]  # a source, a mask to apply first or 0, a rotation, and a mask


class _Split(NamedTuple):
    """A block as diagonals, and as bits that go to several places, like the carry of a doubling."""

    weight: float
    diagonals: tuple[tuple[int, int], ...]  # the left rotation, and the mask in the output
    spreads: list[Spread]
    weights: list[float]  # of each diagonal


class _Diagonal(NamedTuple):
    """The bits of one source that reach an output by the same rotation."""

    source: int
    amount: int
    mask: int  # in the output
    weight: float


class _Picking(NamedTuple):
    """One `PICK`."""

    sources: list[int]
    bits: tuple[Pick, ...]
    diagonals: int  # that it draws on; each takes at least one instruction
    is_scattered: bool  # no three of its bits move together


class _Terms(NamedTuple):
    """How to compute one output. Its own sources are numbered from 0."""

    moves: list[_Move]
    picks: list[_Picking]
    spreads: list[tuple[int, list[Spread]]]  # by source
    remainders: list[_Move]  # their first mask is of the spread bits, which they take away


def sum_terms(solution: PartialSolution) -> tuple[Value, ...]:
    """Computes the outputs. No source may still be a look-up."""
    return _compute(solution, solution.blocks, solution.cares)


def apply_block(solution: PartialSolution, source: int, block: Block, care: int = -1) -> Value:
    return _compute(solution, [{source: block}], [solution.full & care])[0]


def block_weight(solution: PartialSolution, source: int, block: Block) -> float:
    """About what `apply_block` would cost."""
    full = solution.full
    return _split(solution.costs, block, full & ~solution.sources[source].zeros, full).weight


def _compute(
    solution: PartialSolution, outputs: Sequence[Mapping[int, Block]], cares: Sequence[int]
) -> tuple[Value, ...]:
    rows, spreads, full = [], [], solution.full
    for blocks, care in zip(outputs, cares, strict=True):
        sources = sorted(blocks)
        values = [solution.values[source] for source in sources]
        lives = tuple([full & ~solution.sources[source].zeros for source in sources])
        terms = _terms(solution.costs, tuple([blocks[s] for s in sources]), lives, care)
        row = []
        for source, first, amount, mask in terms.moves:
            value = solution.emit(Kind.AND, values[source], first) if first else values[source]
            row.append(solution.move(value, first or lives[source], amount, mask, care))
        for source, bits, amount, mask in terms.remainders:
            value = solution.emit(Kind.AND, values[source], bits)
            value = solution.emit(Kind.XOR, values[source], value)
            row.append(solution.move(value, lives[source] & ~bits, amount, mask, care))
        for picked, picks, *_ in terms.picks:
            row.append(solution.emit(Kind.PICK, *[values[each] for each in picked], picks=picks))
        rows.append(row)
        spreads.append([(values[source], bits) for source, bits in terms.spreads])
    totals = _sum_rows(solution, rows)
    for output, spread in enumerate(spreads):
        for value, busy in spread:
            totals[output] = add_spreads(solution, totals[output], value, busy)
    return tuple(totals)


@lru_cache(maxsize=4096)
def _split(costs: Costs, block: Block, live: int, care: int) -> _Split:
    """The cheaper of the block as diagonals alone, and with its busy source bits as spreads."""
    width = costs.limb_bits
    busy = [(bit, mask) for bit, mask in enumerate(images(block, width)) if mask & (mask - 1)]
    splits = []
    for spreads in (busy, []) if busy else ([],):
        rest = diagonals(block - sum([mask << bit * width for bit, mask in spreads]), width)
        moves = [cheapest_move(costs, live, amount, mask, care)[0] for amount, mask in rest]
        # Each diagonal also takes the XOR that adds it, and maybe a copy of its source.
        weights = [m + costs.step * (1 + (m > 0 and costs.style.two_address)) for m in moves]
        splits.append(_Split(sum(weights) + weigh_spreads(costs, spreads), rest, spreads, weights))
    return min(splits)


@lru_cache(maxsize=4096)
def _terms(costs: Costs, blocks: tuple[Block, ...], lives: tuple[int, ...], care: int) -> _Terms:
    """Shifts the long diagonals, and picks the bits of the short ones."""
    terms, spreads, remainders = [], [], []
    for source, (block, live) in enumerate(zip(blocks, lives, strict=True)):
        split = _split(costs, block, live, care)
        weighed = zip(split.diagonals, split.weights, strict=True)
        if len(split.diagonals) == 1 and (bits := isolated_bits(costs, split.spreads)):
            remainders.append((source, bits, *split.diagonals[0]))  # which needs no second mask
        else:
            terms += [_Diagonal(source, amount, mask, weight) for (amount, mask), weight in weighed]
        spreads += [(source, split.spreads)] if split.spreads else []
    terms.sort(key=lambda term: (-term.mask.bit_count(), term.amount != 0))
    lengths, weights = [term.mask.bit_count() for term in terms], [term.weight for term in terms]
    best: tuple[float, int, list[_Picking]] = sum(weights), len(terms), []
    for shifted in reversed(range(len(terms))):
        if shifted and lengths[shifted] == lengths[shifted - 1]:
            continue
        picks = _picks(terms[shifted:], care, costs.limb_bits)
        shifting = sum(weights[:shifted])
        if (weight := shifting + _weigh_picks(costs, picks, best[0] - shifting)) < best[0]:
            best = weight, shifted, picks
    _, shifted, picks = best
    return _Terms(
        _moves(sorted(terms[:shifted]), lives, costs.limb_bits), picks, spreads, remainders
    )


def _weigh_picks(costs: Costs, picks: Sequence[_Picking], bound: float) -> float:
    """The weight of `picks`, or a lower bound on it that is over `bound`."""
    instruction = costs.step * min(costs.target.register_bits / costs.limb_bits, 1)
    weight, unpriced = 0.0, sum([each.diagonals for each in picks])
    for each in picks:
        # Pricing is slow, except for scattered bits, whose prices `Costs` shares.
        if each.is_scattered or weight + unpriced * instruction <= bound:
            operands = (Value(),) * len(each.sources)
            price = costs.of(Operation(Kind.PICK, (Value(),), operands, picks=each.bits))
            weight = weight + costs.weights.weigh(price) + costs.step
            unpriced -= each.diagonals
    return weight + unpriced * instruction


def _moves(terms: Sequence[_Diagonal], lives: Sequence[int], width: int) -> list[_Move]:
    """Bits that move several ways are masked once, before they move."""
    taken = [(term.source, rotate_left(term.mask, -term.amount, width)) for term in terms]
    firsts = {each for each in taken if taken.count(each) > 1 and lives[each[0]] & ~each[1]}
    return [
        (source, mask * ((source, mask) in firsts), term.amount, term.mask)
        for term, (source, mask) in zip(terms, taken, strict=True)
    ]


def _picks(terms: Sequence[_Diagonal], care: int, width: int) -> list[_Picking]:
    """As few `PICK`s as bring every bit of `terms` to its place."""
    layers: list[dict[int, _Diagonal]] = []  # by position
    filled = [0] * width  # how many layers have taken each position
    for term in terms:
        for position in set_bits(term.mask):
            if filled[position] == len(layers):
                layers.append({})
            layers[filled[position]][position] = term
            filled[position] += 1
    found = []
    for layer in layers:
        distinct, bits = set(layer.values()), _fills(care, width).copy()
        sources = sorted({term.source for term in distinct})
        for position, (source, amount, _, _) in layer.items():
            bits[position] = sources.index(source), (position - amount) % width
        runs = Counter([(term, position < term.amount) for position, term in layer.items()])
        found.append(_Picking(sources, tuple(bits), len(distinct), max(runs.values()) <= 2))
    return found


@lru_cache(maxsize=64)
def _fills(care: int, width: int) -> list[Pick]:
    return [Fill.ZERO if care >> position & 1 else Fill.ANY for position in range(width)]


def _sum_rows(solution: PartialSolution, rows: list[list[Value]]) -> list[Value]:
    """XORs each row. A value that several rows share goes through a search for common sums."""
    # Two sources may hold one value, and then their equal terms cancel.
    rows = [[value for value, count in Counter(row).items() if count % 2] for row in rows]
    shared = [value for value, count in Counter(chain(*rows)).items() if count > 1]
    totals = rows
    if 0 < len(shared) * len(rows) <= _LARGEST_SEARCH:
        bits = {value: 1 << number for number, value in enumerate(shared)}
        masks = [sum([bits.get(value, 0) for value in row]) for row in rows]
        totals = [[value for value in row if value not in bits] for row in rows]
        wanted = tuple(filter(None, masks))
        program = xor_program(wanted, len(shared), solution.costs.style.two_address)
        for left, right in program.steps:
            shared.append(solution.emit(Kind.XOR, shared[left], shared[right]))
        sums = dict(zip(wanted, program.outputs, strict=True))
        for total, mask in zip(totals, masks, strict=True):
            total += [shared[sums[mask]]] if mask else []
    results: list[Value] = []
    shifted = {each.results[0] for each in solution.line if each.kind in SHIFTS}
    two_address = solution.costs.style.two_address
    for total in totals:
        if len(total) == 3 and shifted.issuperset(total[:2]) and not two_address:
            # An XOR may shift one of its operands for free, but not both.
            total.sort(key=shifted.__contains__)
        result = total[0] if total else Constant(0)
        for value in total[1:]:
            result = solution.emit(Kind.XOR, result, value)
        results.append(result)
    return results
