"""However a spec is damaged, the outcome is a cipher or a report, and never a traceback."""

import random
import re

import pytest

from lwcgen.dsl import SpecError, load, loads

TOKEN = re.compile(r'#.*|"[^"\n]*"|\w+|<<<=?|>>>=?|\.\.|\+\+|->|[<>^+=!-]=|<<|>>|\s+|.')
SPICE = [
    *("0", "1", "-1", "7", "[]", "[0]", "0..0", "u1", "u8", "int", "u", "len", "reverse"),
    *("transpose", "inverse", "as", "if", "else", "not", "++", "<<<", ":", ",", ";", "\n"),
    *("(", ")", "[", "]", "{", "}", "~", "-", "=", '"', "\0", "é", "return", "let", "\u201c"),
]


def mutated(text, generator):
    tokens = [token for token in TOKEN.findall(text) if not token.startswith("#")]
    solid = [index for index, token in enumerate(tokens) if token.strip(" ")]
    for _ in range(generator.choice((1, 1, 2, 3))):
        index, other = generator.sample(solid, 2)
        old = tokens[index]
        alike = [token for token in tokens if kind_of(token) == kind_of(old)]
        spice = generator.choice(SPICE)
        choices = ["", tokens[other], spice, f"{old} {spice} ", *generator.choices(alike, k=4)]
        tokens[index] = generator.choice(choices)
    return "".join(tokens)


def kind_of(token):
    return token.isidentifier(), token.isdigit(), token.isspace()


def survive(name, seeds):
    text = load(name).source.text
    for seed in seeds:
        damaged = mutated(text, random.Random(seed))
        try:
            cipher = loads(damaged, "t.lwc")
            key, block = bytes(range(cipher.key_bytes)), bytes(range(cipher.block_bytes))
            assert cipher.decrypt(key, cipher.encrypt(key, block)) == block
        except SpecError as error:
            assert re.match(r"t\.lwc:\d+:\d+: error: \S", str(error))
            assert error.position.line <= damaged.count("\n") + 1


FAMILIES = ["speck", "present", "piccolo", "ascon", "hight", "twine"]


@pytest.mark.parametrize("name", FAMILIES)
def test_mutated_specs(name):
    survive(name, range(50))


@pytest.mark.matrix
@pytest.mark.parametrize("name", [*FAMILIES, "aes", "gift", "led", "rc5", "simon", "skinny"])
def test_many_mutated_specs(name):
    survive(name, range(50, 300))
