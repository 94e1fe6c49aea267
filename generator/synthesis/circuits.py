"""Circuits for S-boxes."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from lwcgen.generator.synthesis.gates import Circuit, Gate, GateKind, Style

__all__ = ["Circuit", "Gate", "GateKind", "Style", "sbox_circuit"]


def sbox_circuit(
    table: tuple[int, ...],
    input_bits: int,
    output_bits: int,
    style: Style,
    progress: Callable[[str], None] | None = None,
    quick: bool = False,
) -> Circuit:
    """A short circuit for `table`."""
    gates: list[Gate] = []

    def add(kind: GateKind, left: int, right: int) -> int:
        gates.append(Gate(kind, left, right))
        return input_bits + len(gates) - 1

    @cache
    def product(term: int) -> int:
        top = term.bit_length() - 1
        return top if term == 1 << top else add(GateKind.AND, product(term ^ 1 << top), top)

    form = list(table)
    for bit in range(input_bits):
        for x in range(len(form)):
            if x >> bit & 1:
                form[x] ^= form[x ^ 1 << bit]
    outputs = []
    for bit in range(output_bits):
        terms = [product(x) for x in range(1, len(form)) if form[x] >> bit & 1]
        total = terms.pop() if terms else add(GateKind.XOR, 0, 0)
        for term in terms:
            total = add(GateKind.XOR, total, term)
        outputs.append(add(GateKind.NOT, total, total) if form[0] >> bit & 1 else total)
    return Circuit(tuple(gates), tuple(outputs))
