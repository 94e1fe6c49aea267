"""Every bit of a trace as an XOR of the bits that the code will really hold.

A permutation, a matrix, a `transpose` and a hand-written XOR of rotations all look the same here.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable

from lwcgen.dsl.ir import Depends, Node, Op

# An atom is one bit of a held node: positive if it depends on the block, negative if only on the
# key. A form is the XOR of its atoms.
Form = frozenset[int]
Bits = tuple[Form, ...]

ONE_ATOM = 0
ZERO: Form = frozenset()
ONE: Form = frozenset({ONE_ATOM})


def is_affine(node: Node) -> bool:
    if node.op in (Op.AND, Op.OR):
        return any(operand.op is Op.CONST for operand in node.operands)
    if node.op in (Op.ROTL, Op.ROTR):
        return node.operands[1].op is Op.CONST
    return node.op in (Op.WIRE, Op.XOR, Op.NOT, Op.LINEAR)


def constant_bits(number: int, width: int) -> Bits:
    return tuple(ONE if number >> bit & 1 else ZERO for bit in range(width))


def data_atom(form: Form) -> int | None:
    """The one bit of the block that `form` is, but for the key and constants, if it is one."""
    atoms = [atom for atom in form if atom > 0]
    return atoms[0] if len(atoms) == 1 else None


class Forms:
    """The forms of the nodes on one side, the key's or the block's.

    Nonlinear nodes are held, and so are the affine nodes in `cuts`. Other nodes dissolve into
    their users. The block's side takes what depends on the key alone from `key_side`.
    """

    def __init__(
        self, nodes: Iterable[Node], cuts: Collection[Node], key_side: Forms | None = None
    ) -> None:
        self._key_side = key_side
        self._bits: dict[Node, Bits] = {}
        self._definitions: dict[Node, Bits] = {}
        self._atoms: dict[Node, range] = {}
        self._owners: list[Node] = []
        firsts: dict[Hashable, Node] = {}
        for node in nodes:
            if not is_affine(node):
                # What one statement says twice is computed once.
                shape = (node.origin, node.op, node.table, *map(self.bits, node.operands))
                first = firsts.setdefault(shape, node) if node.operands else node
                if first is node:
                    self._hold(node)
                else:
                    self._bits[node] = self._bits[first]
            elif node in cuts:
                self._definitions[node] = self._expand(node)
                self._hold(node)
            else:
                self._bits[node] = self._expand(node)

    def bits(self, node: Node) -> Bits:
        if node.op is Op.CONST:
            return constant_bits(node.value, node.width)
        if self._key_side and node.depends is Depends.KEY:
            return self._key_side.bits(node)
        return self._bits[node]

    def definition(self, cut: Node) -> Bits:
        """A cut in terms of what is held before it."""
        return self._definitions[cut]

    def inputs(self, held: Node) -> Form:
        """All the atoms that computing `held` reads."""
        if held in self._definitions:
            return ZERO.union(*self._definitions[held])
        return ZERO.union(*(form for operand in held.operands for form in self.bits(operand)))

    def atoms(self, held: Node) -> range:
        return self._atoms[held]

    def is_held(self, node: Node) -> bool:
        return node in self._atoms

    def owner(self, atom: int) -> Node:
        return self._owners[abs(atom) - 1]

    def _hold(self, node: Node) -> None:
        sign = 1 if self._key_side else -1
        first = len(self._owners) + 1
        self._owners += [node] * node.width
        self._atoms[node] = range(sign * first, sign * (first + node.width), sign)
        self._bits[node] = tuple(frozenset((atom,)) for atom in self._atoms[node])

    def _expand(self, node: Node) -> Bits:
        operands = [self.bits(operand) for operand in node.operands]
        match node.op:
            case Op.WIRE:
                bits: list[Form] = []
                for operand, low, width in node.fields:
                    bits += operands[operand][low : low + width]
                return tuple(bits)
            case Op.XOR:
                return tuple(left ^ right for left, right in zip(*operands, strict=True))
            case Op.NOT:
                return tuple(form ^ ONE for form in operands[0])
            case Op.ROTL | Op.ROTR:
                amount = node.operands[1].value * (-1 if node.op is Op.ROTL else 1) % node.width
                return operands[0][amount:] + operands[0][:amount]
            case Op.LINEAR:
                sums = [ZERO] * node.width
                for form, image in zip(operands[0], node.table, strict=True):
                    for bit in range(image.bit_length()):
                        if image >> bit & 1:
                            sums[bit] ^= form
                return tuple(sums)
        mask, word = operands if node.operands[0].op is Op.CONST else reversed(operands)
        forced = ZERO if node.op is Op.AND else ONE
        return tuple(
            forced if bit == forced else form for bit, form in zip(mask, word, strict=True)
        )
