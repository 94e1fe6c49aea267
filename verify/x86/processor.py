"""x86-64 with all the instructions that have a model."""

from lwcgen.verify.x86 import integer, vector
from lwcgen.verify.x86.core import X86Core


class X86(X86Core):
    meanings = integer.MEANINGS | vector.MEANINGS
