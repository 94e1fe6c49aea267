"""Finds every linear identity among a small circuit's atoms by trying all cases."""

from collections import Counter
from functools import lru_cache

from lwcgen.verify.logic.gf2 import Span, set_bits
from lwcgen.verify.logic.tables import counting, ones
from lwcgen.verify.prover.forms import Form
from lwcgen.verify.prover.window import Circuit, support

_MOST_PATTERNS = 1 << 17


@lru_cache(maxsize=4096)
def identities(circuit: Circuit) -> tuple[Form, ...] | None:
    """A basis of the forms that are always zero; None if there are too many cases.

    Once the steering inputs are fixed, every atom is affine in the others, and an affine function
    that vanishes at zero and at each unit vector vanishes everywhere. So a rotation of 32 bits by
    5 has 32 * 33 cases.
    """
    steering = _steering_inputs(circuit)
    settings = 1 << steering.bit_count()
    blocks = 1 + circuit.inputs - steering.bit_count()
    if settings * blocks > _MOST_PATTERNS:
        return None
    every_block = ones(settings * blocks) // ones(settings) if blocks > 1 else 1
    counters = (trace * every_block for trace in counting(steering.bit_count()))
    units = (ones(settings) << settings * block for block in range(1, blocks))
    inputs = [next(counters if steering >> 1 + n & 1 else units) for n in range(circuit.inputs)]
    return _null_space(circuit.evaluate(inputs, settings * blocks))


def _steering_inputs(circuit: Circuit) -> int:
    """Inputs that fix every table's index, and of each multiplexer the condition or both arms."""
    supports = circuit.supports()
    uses = Counter(form & -2 for gate in circuit.gates for form in gate.operands)
    steering = 0
    for gate in circuit.gates:
        needs = [support(form, supports) for form in gate.operands]
        if gate.table:
            steering |= supports[gate.first]
            continue
        # The two sides of an AND look alike, but a mask is the one that many gates share.
        by_condition, by_arms = needs[0] & ~steering, (needs[1] | needs[2]) & ~steering
        condition_uses, arm_uses = (uses[form & -2] for form in gate.operands[:2])
        cheaper = by_condition.bit_count() * arm_uses <= by_arms.bit_count() * condition_uses
        steering |= by_condition if cheaper else by_arms
    return steering


def _null_space(traces: list[int]) -> tuple[Form, ...]:
    span = Span()
    independent: list[int] = []
    zeros = []
    for atom, trace in enumerate(traces):
        coordinates = span.include(trace)
        if len(span.basis) > len(independent):
            independent.append(atom)
        else:
            zeros.append(sum((1 << independent[n] for n in set_bits(coordinates)), 1 << atom))
    return tuple(zeros)
