"""Records a linear map: as XORs of shifted words where a few will do, or else as matrices."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial, reduce

from lwcgen.dsl import gf2
from lwcgen.dsl.inverse.bits import ONE
from lwcgen.dsl.inverse.forms import CONSTANT, independent_groups
from lwcgen.dsl.inverse.problem import SolutionBuilder
from lwcgen.dsl.inverse.rotations import Sum, sparse_factors
from lwcgen.dsl.ir import Node, Op
from lwcgen.dsl.recorder import Bit

_FEW_SHIFTS = 6

_Shifts = dict[tuple[Node, int], dict[int, Bit]]  # for a word and a distance, the bits it gives


def record_sums(
    builder: SolutionBuilder, sums: Mapping[int, int], terms: Mapping[int, Bit]
) -> dict[int, Bit]:
    """The value of each bit in `sums`, which has a mask of the `terms` that add up to it."""
    by_word: dict[int, dict[int, int]] = {}
    for bit, (word, position) in builder.problem.homes(sums).items():
        by_word.setdefault(word, {})[position] = bit
    widths = {word: len(builder.problem.words[word]) for word in by_word}
    masks = {word: {i: sums[bit] for i, bit in bits.items()} for word, bits in by_word.items()}
    shifts = {word: _shifts(masks[word], widths[word], terms) for word in by_word}
    for system, sources in list(_systems(shifts, terms)):
        if all(widths[word] == sources[0].width > 1 for word in system):
            shifts |= _factored(builder, system, sources)
    if not all(_is_cheap(shifts[word], widths[word]) for word in by_word):
        linear = {bit: sums[bit] & ~CONSTANT for bits in by_word.values() for bit in bits.values()}
        products = _record_matrices(builder, linear, terms)
        for word, bits in by_word.items():
            taken = {i: products[bit] for i, bit in bits.items() if bit in products}
            shifts[word] = {(next(iter(taken.values()))[0], 0): taken} if taken else {}
    values: dict[int, Bit] = {}
    for word, bits in by_word.items():
        ones = sum((mask >> ONE & 1) << position for position, mask in masks[word].items())
        total = _record_xors(builder, shifts[word], ones, widths[word])
        values |= {bit: (total, position) for position, bit in bits.items()}
    return values


def _shifts(masks: Mapping[int, int], width: int, terms: Mapping[int, Bit]) -> _Shifts:
    shifts: _Shifts = {}
    for position, mask in masks.items():
        for term in gf2.set_bits(mask & ~CONSTANT):
            source = terms[term]
            word, distance = source[0], position - source[1]
            key = word, distance % width if word.width == width else distance
            shifts.setdefault(key, {})[position] = source
    return shifts


def _factored(
    builder: SolutionBuilder, shifts: dict[int, _Shifts], sources: Sequence[Node]
) -> dict[int, _Shifts]:
    """If the words of `shifts` are dense XORs of rotated `sources`, records factors for them."""
    width = sources[0].width
    is_square = len(sources) == len(shifts) and all(each.width == width for each in sources)
    is_whole = all(len(bits) == width for each in shifts.values() for bits in each.values())
    if not (is_square and is_whole) or all(_is_cheap(each, width) for each in shifts.values()):
        return shifts
    dense = tuple(frozenset((sources.index(x), by) for x, by in each) for each in shifts.values())
    if (factors := sparse_factors(dense, width)) is None:
        return shifts
    words = list(sources)

    def rotations(terms: Sum) -> _Shifts:
        return {
            (words[index], by): {at: (words[index], (at - by) % width) for at in range(width)}
            for index, by in sorted(terms)
        }

    for step in factors.steps:
        words.append(_record_xors(builder, rotations(step), 0, width))
    return dict(zip(shifts, map(rotations, factors.results), strict=True))


def _systems(
    shifts: Mapping[int, _Shifts], terms: Mapping[int, Bit]
) -> Iterator[tuple[dict[int, _Shifts], list[Node]]]:
    """The sets of words that share their sources, each with those sources."""
    words, sources = sorted(shifts), list(dict.fromkeys(terms[x][0] for x in sorted(terms)))
    masks = {source: 1 << at for at, source in enumerate(sources)}
    supports = [sum({masks[source] for source, _ in shifts[word]}) for word in words]
    for members, support in independent_groups(supports):
        system = {words[at]: shifts[words[at]] for at in members}
        yield system, [sources[at] for at in gf2.set_bits(support)]


def _is_cheap(shifts: _Shifts, width: int) -> bool:
    if width == 1:
        return len(shifts) <= 2
    return len(shifts) <= _FEW_SHIFTS or all(distance == 0 for _, distance in shifts)


def _record_xors(builder: SolutionBuilder, shifts: _Shifts, ones: int, width: int) -> Node:
    words = [builder.gather([bits.get(i, 0) for i in range(width)]) for bits in shifts.values()]
    if ones or not words:
        words.append(builder.constant(ones, width))
    return reduce(partial(builder.operation, Op.XOR), words)


def _record_matrices(
    builder: SolutionBuilder, sums: Mapping[int, int], terms: Mapping[int, Bit]
) -> dict[int, Bit]:
    bits, masks = list(sums), list(sums.values())
    rank = {term: number for number, term in enumerate(terms)}
    products: dict[int, Bit] = {}
    for members, support in independent_groups(masks):
        columns = sorted(gf2.set_bits(support), key=rank.__getitem__)
        product = builder.gather([terms[column] for column in columns])
        images = _images([masks[member] for member in members], columns)
        if images != (1,):
            product = builder.through_table(Op.LINEAR, product, len(members), images, "")
        products |= {bits[member]: (product, row) for row, member in enumerate(members)}
    return products


def _images(rows: Sequence[int], columns: Sequence[int]) -> tuple[int, ...]:
    every = gf2.transpose(rows, max(columns) + 1)
    return tuple(every[column] for column in columns)
