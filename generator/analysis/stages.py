"""Decides which nodes the code holds in limbs, and in what order it computes them.

A trace has two evaluation orders. *As written* keeps the author's order and XORs, which suits
word-oriented ciphers and key schedules. *In layers* forgets both: it sorts the nonlinear nodes by
depth and merges everything between two depths into one affine map.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from itertools import chain, repeat, zip_longest
from operator import attrgetter

from msgspec import Struct

from lwcgen.dsl.ir import Depends, Node, Op, Routine
from lwcgen.generator.analysis.carrying import Carried
from lwcgen.generator.analysis.forms import Forms, KeySide, data_atom, is_affine
from lwcgen.generator.analysis.windows import Window

# Independent held nodes that are computed together: cuts, or S-boxes of one shape, or else a
# single other node.
Stage = tuple[Node, ...]

_NARROWEST_WORD = 4


class EvaluationOrder(Struct, frozen=True):
    """The forms of a trace, and its held nodes in the order in which they are computed."""

    forms: Forms
    stages: tuple[Stage, ...]  # without the input


def order_as_written(
    nodes: Sequence[Node], users: Iterable[Node], key_side: KeySide | None = None
) -> EvaluationOrder:
    """`nodes` starts with the input; `users` are the nodes whose operands count as uses."""
    forms = Forms(nodes, _written_cuts(nodes, users), key_side)
    stages: list[list[Node]] = []
    for node in nodes[1:]:
        if not forms.is_held(node):
            continue
        if stages and _joins(node, stages[-1][0], forms):
            stages[-1].append(node)
        else:
            stages.append([node])
    return EvaluationOrder(forms, tuple(map(_stage, stages)))


def order_in_layers(routine: Routine, key_side: KeySide) -> EvaluationOrder:
    nodes = block_nodes(routine)
    depths: dict[Node, int] = {}
    for node in nodes:
        deepest = max(map(depths.get, node.operands, repeat(0)), default=-1)
        depths[node] = deepest + (not is_affine(node))
    cuts = _layer_cuts(nodes, depths, routine.result)
    forms = Forms(nodes, cuts, key_side, _partial_sums(nodes, cuts, routine.result))

    # A cut goes just before the first layer that wants it, after the cuts that it is made of.
    ranks: dict[Node, int] = {}
    stages: dict[tuple[int, ...], list[Node]] = defaultdict(list)
    for index, node in enumerate(nodes[1:]):
        if node in cuts:
            peers = forms.owners([atom for atom in forms.inputs(node) if atom > 0])
            ranks[node] = 1 + max(
                (ranks[peer] for peer in peers if cuts.get(peer) == cuts[node]), default=0
            )
            stages[cuts[node], 0, ranks[node]].append(node)
        elif not forms.is_held(node):
            continue
        elif node.op is Op.LOOKUP:
            stages[depths[node], 1, node.operands[0].width, node.width].append(node)
        else:
            stages[depths[node], 2, index].append(node)
    return EvaluationOrder(forms, tuple(_stage(stages[key]) for key in sorted(stages)))


def in_block_order(order: EvaluationOrder, result: Node) -> list[Stage]:
    """The stages, with S-boxes sorted by their place in the block and not by the spec's order.

    The first or the last layer shows that place, if it is wired straight to the block, and best if
    its cells are fields of it. Every layer of the same size is taken to be visited alike, and like
    the end that has the same S-box.
    """
    forms, layers = order.forms, [stage for stage in order.stages if stage[0].op is Op.LOOKUP]
    if not layers:
        return list(order.stages)
    exits = {data_atom(form): position for position, form in enumerate(forms.bits(result))}
    ends = (
        (layers[0], [[data_atom(form) for form in forms.reads(cell)] for cell in layers[0]]),
        (layers[-1], [[exits.get(atom) for atom in forms.atoms(cell)] for cell in layers[-1]]),
    )
    wired = [
        (layer[0].table, known)
        for layer, places in ends
        if (known := [[place for place in cell if place is not None] for cell in places]) == places
    ]
    fields = [end for end in wired if all(max(cell) - min(cell) < len(cell) for cell in end[1])]
    orders: dict[tuple[int, ...], list[int]] = {}
    for table, known in fields or wired:
        orders.setdefault(table, sorted(range(len(known)), key=known.__getitem__))

    def ordered(stage: Stage) -> Stage:
        numbers = orders.get(stage[0].table) or next(iter(orders.values()), [])
        fits = stage[0].op is Op.LOOKUP and len(stage) == len(numbers)
        return tuple([stage[number] for number in numbers]) if fits else stage

    return list(map(ordered, order.stages))


def _stage(nodes: list[Node]) -> Stage:
    """A derived decryption gets the order of encryption, and so lays its words out alike."""
    return tuple(sorted(nodes, key=attrgetter("rank")))


def block_nodes(routine: Routine) -> list[Node]:
    return [node for node in routine.nodes if node.depends is Depends.BLOCK]


def _written_cuts(nodes: Sequence[Node], users: Iterable[Node]) -> Collection[Node]:
    """The cuts as written: declared words, the author's sums, and what has a bit used twice."""
    used: dict[Node, int] = defaultdict(int)
    laid_out: dict[Node, int] = defaultdict(int)
    cuts: set[Node] = {node for node in nodes if _is_carried(node)}
    for user in users:
        for operand, bits in _uses(user):
            # The rounds take each key from a slot, so however often they do, it is one use.
            if operand.depends is not user.depends and operand.op is Op.WIRE:
                again = bits & used[operand]
                laid_out[operand] |= bits
            else:
                again = bits & (used[operand] | laid_out.get(operand, 0))
                used[operand] |= bits
            if again:
                cuts.add(operand)
    # A matrix on single bits is better seen whole: from the word that was taken apart for it, to
    # where its bits are joined again.
    loose: set[Node] = set()
    for node in nodes[1:]:
        if node.width < _NARROWEST_WORD:
            matrices = {each for each in node.operands if each.op is Op.LINEAR}
            if node.op is Op.XOR or matrices or not loose.isdisjoint(node.operands):
                loose.add(node)
            cuts -= matrices if node.op is Op.XOR else {node, *matrices}
        elif node.op is Op.WIRE:
            if node.operands == (nodes[0],) or not loose.isdisjoint(node.operands):
                cuts.add(node)
        elif _adds_key_to_tweak(node):
            continue  # so that the key's part joins the round key that the tweak goes in with
        elif node.op is not Op.NOT and all(each.op is not Op.CONST for each in node.operands):
            cuts.add(node)
            column = node.operands[0]
            if node.op is Op.LINEAR and all(f.width >= _NARROWEST_WORD for f in column.fields):
                cuts.add(column)
    cuts = _rejoined(nodes, _evened(nodes, cuts) - _keyed_twice(nodes, cuts))
    windows = [node for node in nodes if isinstance(node, Window)]
    return cuts.difference(windows).union(node for node in windows if node.held)


def _adds_key_to_tweak(node: Node) -> bool:
    is_sum = node.op is Op.XOR and node.depends is Depends.TWEAK
    return is_sum and any(each.depends is Depends.KEY for each in node.operands)


def _keyed_twice(nodes: Sequence[Node], cuts: Collection[Node]) -> set[Node]:
    """The key additions that only feed another key or a constant, so one round key does both."""
    keyed = {
        node: data[0]
        for node in nodes
        if node.op is Op.XOR and node in cuts
        if len(data := [each for each in node.operands if each.depends is Depends.BLOCK]) == 1
    }
    readers = (
        Counter(chain.from_iterable([node.operands for node in nodes])) if keyed else Counter()
    )
    firsts = {first for first in keyed.values() if first in keyed and readers[first] == 1}
    # Whitening stays apart, or the first round key would be unlike the others.
    return firsts if 4 * len(firsts) > len(keyed) else set()


def _rejoined(nodes: Sequence[Node], cuts: set[Node]) -> set[Node]:
    """Holds a word as a whole if it was shifted as one and then taken apart, as into bytes."""
    slices: dict[Node, list[Node]] = defaultdict(list)
    for node in nodes:
        if node in cuts and node.op is Op.WIRE and len(node.fields) == 1:
            slices[node.operands[0]].append(node)
    for word, parts in slices.items():
        is_shifted = len(word.fields) == 2 and word.fields[0].low % parts[0].width
        if is_shifted and 2 * sum(part.width for part in parts) > word.width:
            cuts.difference_update(parts)
            cuts.add(word)
    return cuts


def _evened(nodes: Sequence[Node], cuts: set[Node]) -> set[Node]:
    """Makes a node a cut in all rounds if it is one in most, so that the last are no different."""
    # By shape, and then by statement and pass.
    alike: dict[Hashable, dict[Hashable, list[Node]]] = defaultdict(lambda: defaultdict(list))
    for node in nodes:
        origin, at = node.origin, node.origin.position
        alike[at.line, at.column, node.op, node.width, node.fields][origin.passes].append(node)
    groups = []
    for by_pass in alike.values():
        # One statement may treat several words alike, and only some of them be cut.
        groups.append(list(chain(*by_pass.values())))
        groups += [list(filter(None, each)) for each in zip_longest(*by_pass.values())]
    for group in groups:
        if 4 * len(cuts.intersection(group)) > 3 * len(group):
            cuts.update(group)
    return cuts


def _uses(node: Node) -> list[tuple[Node, int]]:
    """Each operand with the mask of its bits that `node` reads."""
    if node.op is Op.WIRE:
        return [(node.operands[index], ~(-1 << width) << low) for index, low, width in node.fields]
    return [(operand, -1) for operand in node.operands]


def _is_carried(node: Node) -> bool:
    return isinstance(node, Carried)


def _joins(node: Node, first: Node, forms: Forms) -> bool:
    """Whether the held `node` is one more cell of the array operation that begins with `first`."""
    if node.op is not first.op or node.table != first.table:
        return False
    if isinstance(node, Window) or _is_carried(node) != _is_carried(first):
        return False
    if node.op is Op.LOOKUP:  # S-boxes may come one by one, in a loop over the cells
        alike = node.origin.position == first.origin.position
    else:
        alike = is_affine(node) and is_affine(first) and node.origin == first.origin
    since = range(forms.atoms(first)[0], forms.atoms(node)[0], forms.atoms(node).step)
    return alike and not any(map(since.__contains__, forms.inputs(node)))


def _layer_cuts(nodes: Sequence[Node], depths: dict[Node, int], result: Node) -> dict[Node, int]:
    """The sums that outlive a layer, as a Feistel half does, with the first depth to want each.

    Left to dissolve, such a sum would grow by a term in every round.
    """
    # For each node and depth, the mask of its bits that the nonlinear nodes of that depth read.
    wanted: dict[Node, dict[int, int]] = defaultdict(dict)
    wanted[result][max(depths.values()) + 1] = -1
    has_words = any(not is_affine(node) and node.op is not Op.LOOKUP for node in nodes[1:])
    cuts: dict[Node, int] = {}
    for node in reversed(nodes):
        affine = is_affine(node)
        masks = wanted.pop(node, {}) if affine else {depths[node]: -1}
        if has_words and affine and node.operands == (nodes[0],):
            cuts[node], masks = 1, {}
        elif len(masks) > 1 and node.op in (Op.XOR, Op.LINEAR) and _overlap(masks.values()):
            cuts[node] = min(masks)
            masks = {cuts[node]: -1}
        for depth, mask in masks.items():
            for operand, bits in _bits_behind(node, mask, affine):
                if bits:
                    theirs = wanted[operand]
                    theirs[depth] = theirs.get(depth, 0) | bits
    return cuts


def _partial_sums(
    nodes: Sequence[Node], cuts: Collection[Node], result: Node
) -> dict[Node, list[Node]]:
    """The dissolved nodes that only affine ones read, by their last reader.

    Within a dense layer, their forms would take most of the memory.
    """
    dissolved = {node for node in nodes if is_affine(node)}
    dissolved -= {result, *cuts, *(x for n in nodes if n not in dissolved for x in n.operands)}
    last_readers = {x: node for node in nodes for x in node.operands if x in dissolved}
    found: dict[Node, list[Node]] = defaultdict(list)
    for node, reader in last_readers.items():
        found[reader].append(node)
    return found


def _overlap(masks: Iterable[int]) -> bool:
    seen = 0
    for mask in masks:
        if seen & mask:
            return True
        seen |= mask
    return False


def _bits_behind(node: Node, mask: int, affine: bool) -> list[tuple[Node, int]]:
    """The bits of each operand that the bits `mask` of `node` depend on."""
    if node.op is not Op.WIRE:
        bitwise = affine and node.op in (Op.XOR, Op.NOT, Op.AND, Op.OR)
        return [(operand, mask if bitwise else -1) for operand in node.operands]
    behind = []
    for index, low, width in node.fields:
        behind.append((node.operands[index], (mask & ~(-1 << width)) << low))
        mask >>= width
    return behind
