"""The passes from a straight line to a function that a back end can take."""

from lwcgen.generator.plan.constants import define_constants
from lwcgen.generator.plan.ir import Function, Role
from lwcgen.generator.plan.roll import Roller, Rolling
from lwcgen.generator.plan.tidy import tidy


def finish(roller: Roller, rolling: Rolling, role: Role, limb_bits: int) -> Function:
    body = roller.roll(rolling)
    body = tidy(body, limb_bits)
    body = define_constants(body, limb_bits, rolling.tight)
    return Function(role, limb_bits, body)
