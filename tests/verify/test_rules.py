"""The trusted rules of the proof, each checked by Z3 against its plain meaning.

Every check holds for all values of its variables; the shapes are exhaustive where that is said, and
otherwise seeded.
"""

import random
from functools import partial, reduce
from itertools import product

import pytest
import z3

from lwcgen.verify.limits import Deadline
from lwcgen.verify.logic import words
from lwcgen.verify.logic.cuts import cuts
from lwcgen.verify.logic.gf2 import set_bits
from lwcgen.verify.logic.graph import Graph
from lwcgen.verify.logic.tables import Table
from lwcgen.verify.processors.adder import Adder
from lwcgen.verify.prover.enumeration import identities
from lwcgen.verify.prover.forms import Forms, Gate
from lwcgen.verify.prover.lemmas import Lemmas, Method
from lwcgen.verify.prover.solver import always_zero, formula, formulas
from lwcgen.verify.prover.window import Circuit


def holds(*claims):
    solver = z3.Solver()
    solver.add(z3.Not(z3.And(claims)))
    return solver.check() == z3.unsat


def meanings(graph):
    return partial(formula, terms=formulas(graph, range(len(graph)), {}, Deadline()))


def vector(meaning, word):
    bits = [z3.If(meaning(bit), z3.BitVecVal(1, 1), z3.BitVecVal(0, 1)) for bit in word]
    return reduce(lambda low, high: z3.Concat(high, low), bits)


def table_column(column, index):
    """A sum of minterms, and so unlike the solver's own translation."""
    minterms = [
        z3.And([bit if entry >> n & 1 else z3.Not(bit) for n, bit in enumerate(index)])
        for entry in set_bits(column)
    ]
    return z3.Or(minterms)


def total(form, atoms):
    return reduce(z3.Xor, (atoms[atom] for atom in set_bits(form)), z3.BoolVal(False))


def atom_meanings(inputs, gates):
    atoms = [z3.BoolVal(True), *z3.Bools([f"x{n}" for n in range(inputs)])]
    for gate in gates:
        operands = [total(form, atoms) for form in gate.operands]
        columns = gate.table.columns if gate.table else ()
        atoms += [table_column(column, operands) for column in columns] or [z3.If(*operands)]
    return atoms


def form_meanings(forms):
    gates = dict.fromkeys(map(forms.gate, range(forms.first_result, len(forms))))
    return partial(total, atoms=atom_meanings(forms.first_result - 1, gates))


def random_table(source, inputs, outputs):
    return Table(inputs, tuple(source.getrandbits(1 << inputs) for _ in range(outputs)))


def test_the_graph_simplifies_every_shape_of_operand_soundly():
    graph = Graph()
    a, b, c = graph.unknown("x", 3)
    shapes = [0, a, b, graph.xor(a, b), graph.and_(a, b), graph.and_(a ^ 1, c), graph.mux(a, b, c)]
    bits = [shape ^ flip for shape in shapes for flip in (0, 1)]
    made = [
        (build(*operands), plain, operands)
        for build, plain, arity in (
            (graph.xor, z3.Xor, 2),
            (graph.and_, z3.And, 2),
            (graph.or_, z3.Or, 2),
            (graph.mux, z3.If, 3),
        )
        for operands in product(bits, repeat=arity)
    ]
    meaning = meanings(graph)
    assert holds(*(meaning(bit) == plain(*map(meaning, given)) for bit, plain, given in made))


WORD_RULES = {
    "add": (lambda g, a, b: words.add(g, a, b).word, lambda a, b: a + b),
    "carry": (
        lambda g, a, b: (words.add(g, a, b, b[0]).carry,),
        lambda a, b: z3.Extract(8, 8, z3.ZeroExt(1, a) + z3.ZeroExt(1, b) + z3.ZeroExt(1, b & 1)),
    ),
    "subtract": (words.subtract, lambda a, b: a - b),
    "multiply": (words.multiply, lambda a, b: a * b),
    "shift": (lambda g, a, b: words.barrel(g, words.shift_left, a, b), lambda a, b: a << b),
    "rotate": (lambda g, a, b: words.barrel(g, words.rotate_left, a, b), z3.RotateLeft),
}


@pytest.mark.parametrize("name", WORD_RULES)
def test_word_operations_mean_what_z3_means_by_them(name):
    build, plain = WORD_RULES[name]
    graph = Graph()
    a, b = graph.unknown("a", 8), graph.unknown("b", 8)
    operands = [(a, (*b[:3], 1, 0, 0, 1, b[7])), (a, words.constant(0xB4, 8))]
    operands.append((words.constant(0xE7, 8), words.constant(0x5D, 8)))
    results = [build(graph, *pair) for pair in operands]
    word = partial(vector, meanings(graph))
    assert holds(*(word(r) == plain(*map(word, p)) for r, p in zip(results, operands, strict=True)))


@pytest.mark.parametrize("seed", range(12))
def test_the_idioms_of_a_carry_give_what_plain_additions_give(seed):
    graph, source = Graph(), random.Random(seed)
    adder, answers = Adder(graph), []
    wide = [graph.unknown("a", 3), graph.unknown("b", 3), (0, 0, 0), (1, 0, 1)]
    bits = [*graph.unknown("c", 1)]
    for _ in range(150):
        a, b = (
            source.choice([*wide[:4], *wide[-3:], (source.choice(bits[-4:]), 0, 0)]) for _ in "ab"
        )
        carry, flip = source.choice([0, 0, 0, 1, source.choice(bits[-4:])]), source.getrandbits(1)
        short = (adder.subtract if flip else adder.add)(a, b, carry ^ flip)
        answers.append((short, words.add(graph, a, words.invert(b) if flip else b, carry ^ flip)))
        wide.append(short.word)
        bits.append(short.carry ^ flip)
    meaning = meanings(graph)
    pairs = {pair for x, y in answers for pair in zip(sum(x, ()), sum(y, ()), strict=True)}
    assert holds(*(meaning(short) == meaning(plain) for short, plain in sorted(pairs)))


def test_adding_a_masked_copy_is_a_conditional_shift():
    graph = Graph()
    word, (mask, other) = (*graph.unknown("x", 4), 1, 0), graph.unknown("m", 2)
    masked = words.and_(graph, word, (mask,) * len(word))
    carries = (0, mask, graph.and_(mask, other), other, graph.and_(mask ^ 1, other))
    sums = [(Adder(graph).add(word, masked, c), words.add(graph, word, masked, c)) for c in carries]
    bits = partial(vector, meanings(graph))
    assert [short != plain for short, plain in sums] == [True, True, True, False, False]
    assert holds(*(bits(sum(short, ())) == bits(sum(plain, ())) for short, plain in sums))


def test_a_wide_sum_by_comparisons_is_the_very_chain_that_a_carry_flag_gives():
    graph = Graph()
    adder = Adder(graph)
    a, b = graph.unknown("a", 8), graph.unknown("b", 8)
    (carry,) = graph.unknown("carry", 1)
    first = adder.add(a[:4], b[:4], 0).word
    low = adder.add(first, (carry, 0, 0, 0), 0).word
    carries = (adder.subtract(x, y, 1).carry ^ 1 for x, y in ((first, a[:4]), (low, first)))
    high = adder.add(a[4:], b[4:], 0).word
    for bit in carries:
        high = adder.add(high, (bit, 0, 0, 0), 0).word
    assert low + high == words.add(graph, a, b, carry).word


def test_every_multiplexer_of_three_variables_keeps_its_meaning_in_normal_form():
    forms = Forms(3)
    made = [(forms.mux(*operands), operands) for operands in product(range(16), repeat=3)]
    meaning = form_meanings(forms)
    meanings_of = {form: meaning(form) for form in {*range(16), *(form for form, _ in made)}}
    plain = [(meanings_of[form], [meanings_of[f] for f in operands]) for form, operands in made]
    assert holds(*(result == z3.If(*operands) for result, operands in plain))
    assert len(forms) - forms.first_result == 7  # one atom for each plane of the three variables


@pytest.mark.parametrize("seed", range(4))
def test_a_fused_table_keeps_its_meaning_and_comes_apart(seed):
    source = random.Random(seed)
    low, high = (source.sample(range(8), 8) for _ in range(2))
    images = [source.getrandbits(10) for _ in range(7)]
    entries = [
        reduce(
            int.__xor__,
            (images[n] for n in set_bits(low[i & 7] | high[i >> 3 & 7] << 3 | i & 64)),
            5,
        )
        for i in range(128)
    ]
    table, forms = Table.of(entries, 10), Forms(8)
    index = [source.getrandbits(9) for _ in range(7)]
    entry = forms.lookup(table, index)
    meaning = form_meanings(forms)
    plain = [table_column(column, [*map(meaning, index)]) for column in table.columns]
    assert holds(*(meaning(form) == bit for form, bit in zip(entry, plain, strict=True)))
    assert len(forms) - forms.first_result <= 6


def random_circuit(source, inputs, steered):
    gates, atoms = [], 1 + inputs
    for _ in range(10):
        pool = [source.getrandbits(atoms) & source.getrandbits(atoms) for _ in range(3)]
        if steered:  # as in a rotation: a few inputs choose among the others
            gates.append(Gate(None, (source.getrandbits(3), *pool[1:]), atoms))
        else:
            gates.append(
                Gate(source.choice((None, random_table(source, 3, 2))), tuple(pool), atoms)
            )
        if source.random() < 0.5:  # a twin, so that there are identities to find
            gates.append(gates[-1]._replace(first=gates[-1].results.stop))
        atoms = gates[-1].results.stop
    return Circuit(inputs, tuple(gates))


@pytest.mark.parametrize("steered", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_enumeration_finds_true_identities_only(seed, steered):
    circuit = random_circuit(random.Random(seed), 24 if steered else 4, steered)
    zeros = identities(circuit)
    atoms = atom_meanings(*circuit)
    assert zeros
    assert holds(*(z3.Not(total(zero, atoms)) for zero in zeros))
    assert always_zero(circuit, [zeros[0] ^ 2, *zeros], Deadline()) == [*zeros]


def test_enumeration_never_takes_a_rare_event_for_none():
    """The AND of many inputs is not affine in them, so no short cut may apply."""
    for inputs, expected in ((12, ()), (40, None)):
        gates = [Gate(None, (2, 4, 0), 1 + inputs)]
        gates += [
            Gate(None, (1 << inputs + n, 4 << n, 0), 1 + inputs + n) for n in range(1, inputs - 1)
        ]
        assert identities(Circuit(inputs, tuple(gates))) == expected


@pytest.mark.parametrize("seed", range(10))
def test_whatever_a_lemma_teaches_is_true_even_when_the_goal_is_not(seed):
    source, forms = random.Random(seed), Forms(5)
    made, floors = [2 << n for n in range(5)], []
    for _ in range(4):
        floors.append(len(forms))
        picks = [
            source.choice(made) ^ source.choice(made) ^ source.getrandbits(1) for _ in range(3)
        ]
        made += [*forms.lookup(random_table(source, 3, 3), picks), forms.mux(*picks)]
        made += forms.lookup(random_table(source, 3, 3), picks[::-1])
    meaning = form_meanings(forms)
    lemmas = Lemmas(forms, floors, Deadline())
    for goal in (made[-1] ^ made[-2], made[-3] ^ made[7]):
        assert lemmas.prove([goal], "here") == holds(z3.Not(meaning(goal)))
    atoms = [1 << atom for atom in range(len(forms))]
    assert any(forms.reduce(atom) != atom for atom in atoms)
    assert holds(*(meaning(forms.reduce(atom)) == meaning(atom) for atom in atoms))
    assert lemmas.closed[Method.SOLVER] == 0


@pytest.mark.parametrize("base", [0x100, 0x1F7, 0x0FFE])
def test_every_cut_of_an_address_gives_the_address(base):
    graph = Graph()
    index = words.xor(graph, graph.unknown("x", 4), graph.unknown("k", 4))
    address = words.offset(graph, words.extend((0, *index), 16), base)
    found = list(cuts(graph, address, 8))
    assert found[0].inputs == index
    entries = [graph.lookup(function, inputs) for inputs, function in found]
    word = partial(vector, meanings(graph))
    assert holds(*(word(entry) == word(address) for entry in entries))
