"""Differential uniformity, linearity, algebraic degree and circuit size of S-boxes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lwcgen.dsl import Cipher
from lwcgen.dsl.ir import Op
from lwcgen.dsl.tracing.layers import SBox
from lwcgen.generator.analysis.cones import tabulate
from lwcgen.generator.synthesis.circuits import Style, sbox_circuit

Table = tuple[int, ...]

_MOST_PAIR_BITS = 24  # of the two indices of a difference or approximation table
_WIDEST_CIRCUIT = 8  # input bits
_WIDEST_THOROUGH_CIRCUIT = 4
_TWO_INPUT_GATES = Style(two_address=False, and_not=True, or_not=True, free_inversions=False)


@dataclass(frozen=True, slots=True)
class SBoxMetrics:
    """A figure is None where the S-box is too wide to compute it."""

    name: str
    input_bits: int
    output_bits: int
    differential_uniformity: int | None
    linearity: int | None  # the largest Walsh coefficient of a component, in absolute value
    degree: int  # of the output bit with the highest
    gates: int | None  # in the circuit that was found; a smaller one may exist

    def __str__(self) -> str:
        figures = {
            "differential uniformity {}": self.differential_uniformity,
            "linearity {}": self.linearity,
            "degree {}": self.degree,
            "circuit of {} gates": self.gates,
        }
        known = [text.format(value) for text, value in figures.items() if value is not None]
        rest = "; too wide for the other figures" * (len(known) < len(figures))
        return f"{self.input_bits} to {self.output_bits} bits, {', '.join(known)}{rest}"


def sboxes_of(cipher: Cipher) -> tuple[SBoxMetrics, ...]:
    """Those that are declared, then those that the generator recognises in formulas."""
    found = [
        (layer.name, layer.table, layer.output_width)
        for layer in cipher.layers
        if isinstance(layer, SBox)
    ]
    return tuple(sbox_metrics(*each) for each in (*found, *_formulas(cipher)))


def sbox_metrics(name: str, table: Table, output_bits: int) -> SBoxMetrics:
    input_bits = len(table).bit_length() - 1
    uniformity = linearity = gates = None
    if input_bits + max(input_bits, output_bits) <= _MOST_PAIR_BITS:
        entries = np.array(table)
        uniformity, linearity = _uniformity(entries), _linearity(entries, output_bits)
        if input_bits <= _WIDEST_CIRCUIT:
            quick = max(input_bits, output_bits) > _WIDEST_THOROUGH_CIRCUIT
            found = sbox_circuit(table, input_bits, output_bits, _TWO_INPUT_GATES, quick=quick)
            gates = len(found.gates)
    return SBoxMetrics(name, input_bits, output_bits, uniformity, linearity, _degree(table), gates)


def _formulas(cipher: Cipher) -> Iterator[tuple[str, Table, int]]:
    written = (*cipher.schedule, *cipher.encryption.nodes)
    if not any(node.op in (Op.AND, Op.OR) for node in written):
        return
    seen = {node.table for node in written}
    schedule, (routine,) = tabulate(cipher.schedule, [cipher.encryption])
    for node in (*routine.nodes, *schedule):
        if node.op is Op.LOOKUP and node.table not in seen and _degree(node.table) > 1:
            seen.add(node.table)
            yield f"in the formula at line {node.origin.position.line}", node.table, node.width


def _uniformity(entries: NDArray[np.int64]) -> int:
    inputs = np.arange(len(entries))
    differences = (entries ^ entries[inputs ^ difference] for difference in inputs[1:])
    return max(int(np.unique(each, return_counts=True)[1].max()) for each in differences)


def _linearity(entries: NDArray[np.int64], output_bits: int) -> int:
    """The Walsh transform of the S-box's graph has every component's spectrum."""
    spectrum = np.zeros(len(entries) << output_bits, np.int16)
    spectrum[entries * len(entries) + np.arange(len(entries))] = 1
    for bit in range(len(spectrum).bit_length() - 1):
        low, high = spectrum.reshape(-1, 2, 1 << bit).swapaxes(0, 1)
        low[:], high[:] = low + high, low - high
    return int(np.abs(spectrum[len(entries) :]).max())


def _degree(table: Table) -> int:
    """The Moebius transform gives, for each monomial, the output bits that have it."""
    monomials = np.array(table, object)
    for bit in range(len(table).bit_length() - 1):
        low, high = monomials.reshape(-1, 2, 1 << bit).swapaxes(0, 1)
        high ^= low
    return max((index.bit_count() for index, bits in enumerate(monomials) if bits), default=0)
