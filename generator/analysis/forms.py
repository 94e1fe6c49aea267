"""Every bit of a trace as an XOR of the bits that the code will really hold.

A permutation, a matrix, a `transpose` and a hand-written XOR of rotations all look the same here.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Mapping
from functools import lru_cache
from operator import xor
from typing import Protocol

from lwcgen.dsl.gf2 import set_bits
from lwcgen.dsl.ir import Node, Op

# An atom is one bit of a held node: positive if it depends on the block, negative if only on the
# key. A form is the XOR of its atoms.
Form = frozenset[int]
Bits = tuple[Form, ...]

ONE_ATOM = 0
ZERO: Form = frozenset()
ONE: Form = frozenset({ONE_ATOM})

_ALWAYS_AFFINE = Op.WIRE, Op.XOR, Op.NOT, Op.LINEAR
_MASKS = Op.AND, Op.OR
_ROTATIONS = Op.ROTL, Op.ROTR


def is_affine(node: Node) -> bool:
    if (op := node.op) in _ALWAYS_AFFINE:
        return True
    if op in _MASKS:
        return Op.CONST in (node.operands[0].op, node.operands[1].op)
    return op in _ROTATIONS and node.operands[1].op is Op.CONST


@lru_cache(maxsize=1024)
def constant_bits(number: int, width: int) -> Bits:
    return tuple([ONE if number >> bit & 1 else ZERO for bit in range(width)])


@lru_cache(maxsize=1024)
def _set_bits(number: int) -> list[int]:
    return list(set_bits(number))


def data_atom(form: Form) -> int | None:
    """The only atom of `form` that depends on the block, if it has just one."""
    atoms = [atom for atom in form if atom > 0]
    return atoms[0] if len(atoms) == 1 else None


class KeySide(Protocol):
    """The forms of the nodes that a side reads, but does not compute."""

    def bits(self, node: Node) -> Bits: ...


class Forms:
    """The forms of the nodes on one side: the key's, the tweak's or the block's.

    Nonlinear nodes are held, and so are the affine nodes in `cuts`. Other nodes dissolve into
    their users. The other sides take what depends on the key alone from `key_side`.
    """

    def __init__(
        self,
        nodes: Iterable[Node],
        cuts: Collection[Node],
        key_side: KeySide | None = None,
        forgotten: Mapping[Node, Iterable[Node]] = {},
    ) -> None:
        """After a node, the forms of those in its entry of `forgotten` are freed."""
        self.key_side = key_side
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
            for each in forgotten.get(node, ()):
                del self._bits[each]

    def bits(self, node: Node) -> Bits:
        if (bits := self._bits.get(node)) is not None:
            return bits
        if node.op is Op.CONST:
            return constant_bits(node.value, node.width)
        assert self.key_side is not None
        return self.key_side.bits(node)

    def definition(self, cut: Node) -> Bits:
        """A cut in terms of what is held before it."""
        return self._definitions[cut]

    def reads(self, held: Node) -> Bits:
        """The definition of a cut, or the operands of another held node side by side."""
        return self._definitions.get(held) or sum(map(self.bits, held.operands), ())

    def inputs(self, held: Node) -> Form:
        """All the atoms that computing `held` reads."""
        return ZERO.union(*self.reads(held))

    def behind(self, atom: int) -> Form:
        """The definition of an atom if it is a bit of a cut, or else the atom itself."""
        node = self.owner(atom)
        return self._definitions.get(node, self._bits[node])[abs(atom - self._atoms[node].start)]

    def atoms(self, held: Node) -> range:
        return self._atoms[held]

    def is_held(self, node: Node) -> bool:
        return node in self._atoms

    def is_cut(self, node: Node) -> bool:
        return node in self._definitions

    def owner(self, atom: int) -> Node:
        return self._owners[abs(atom) - 1]

    def owners(self, atoms: Iterable[int]) -> set[Node]:
        owners = self._owners
        return {owners[abs(atom) - 1] for atom in atoms if atom}

    def _hold(self, node: Node) -> None:
        sign = 1 if self.key_side else -1
        first = len(self._owners) + 1
        self._owners += [node] * node.width
        self._atoms[node] = atoms = range(sign * first, sign * (first + node.width), sign)
        self._bits[node] = tuple(map(frozenset, zip(atoms)))

    def _expand(self, node: Node) -> Bits:
        """The forms of an affine node, from those of its operands."""
        operands = list(map(self.bits, node.operands))
        if node.fields:
            bits: list[Form] = []
            for operand, low, width in node.fields:
                bits += operands[operand][low : low + width]
            return tuple(bits)
        match node.op:
            case Op.XOR:
                return tuple(map(xor, *operands))
            case Op.NOT:
                return tuple([form ^ ONE for form in operands[0]])
            case Op.ROTL | Op.ROTR:
                amount = node.operands[1].value * (-1 if node.op is Op.ROTL else 1) % node.width
                return operands[0][amount:] + operands[0][:amount]
            case Op.LINEAR:
                sums = [ZERO] * node.width
                for form, image in zip(operands[0], node.table, strict=True):
                    for bit in _set_bits(image):
                        sums[bit] ^= form
                return tuple(sums)
        mask, word = operands if node.operands[0].op is Op.CONST else reversed(operands)
        forced = ZERO if node.op is Op.AND else ONE
        return tuple(
            forced if bit == forced else form for bit, form in zip(mask, word, strict=True)
        )
