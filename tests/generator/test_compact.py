"""Loops over cells, with the state in memory."""

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from support.corpus import TOYS
from support.planning import assert_plan_matches, lowerer_for, rolled, step_cost
from support.strategies import specs

from lwcgen import dsl
from lwcgen.generator.analysis.analyses import DECRYPTION, ENCRYPTION
from lwcgen.generator.ir.nodes import Kind, Loop, Role
from lwcgen.generator.ir.secrecy import secret_tables
from lwcgen.generator.ir.traversal import operations, tables_of
from lwcgen.generator.ir.weights import Cost
from lwcgen.generator.lowering.configuration import Configuration, Technique
from lwcgen.generator.lowering.expanded_key import ExpandedKey
from lwcgen.generator.options import Options
from lwcgen.generator.search import search
from lwcgen.generator.search.estimates import COMPACT, TIGHT

CELLS = Configuration(
    Technique.TABLES, 4, packed=False, fused=False, linear_tables=False, early_keys=None
)
CONFIGURATIONS = (
    CELLS,
    Configuration(Technique.WORDS),
    Configuration(Technique.WORDS, packed=False, merged_constants=False),
    Configuration(Technique.TABLES, fused=False, streamed_keys=False),
)


def eager_cost(operation, limb_bits, weights):
    """Loops and memory are nearly free here, so that whatever can be a loop is one."""
    cost = step_cost(operation, limb_bits, weights)
    is_cheap = operation.kind is Kind.XOR or operation.address
    return Cost(cost.cycles, 1 if is_cheap else 50 * cost.size)


def plan(cipher, rolling=COMPACT, direction=ENCRYPTION, config=CELLS):
    assert_plan_matches(cipher, direction, config, 8, rolling)
    lowerer = lowerer_for(cipher, decrypting=direction == DECRYPTION)
    return rolled(lowerer.cipher(direction, config, ExpandedKey(True)), 8, rolling)


def shape(body):
    """The passes of each loop, and of those inside it."""
    loops = (each for each in body if isinstance(each, Loop))
    return [(each.count, *shape(each.head + each.tail)) for each in loops]


def test_a_round_becomes_a_loop_over_cells_and_one_over_columns():
    function = plan(dsl.load("aes128"))
    assert shape(function.body) == [(16,), (10, (16,), (4,)), (16,)]
    assert function.scratch_bytes == 32


def test_the_permutation_between_them_is_one_table_which_is_no_secret():
    body = plan(dsl.load("aes128")).body
    assert sorted(len(table.entries) for table in set(tables_of(body))) == [16, 256]
    assert [table.name for table in secret_tables(body)] == ["S"]


def test_it_is_far_shorter_than_rolling_alone():
    cipher = dsl.load("twine80")
    compact, tight = (len([*operations(plan(cipher, each).body)]) for each in (COMPACT, TIGHT))
    assert compact < 0.7 * tight


def test_wiring_alone_is_not_reported_as_a_secret_look_up():
    options = Options("msp430", profile="size", technique="compact", only="encrypt", word_width=8)
    variant = search(dsl.load("hight"), options)
    assert any(each.index for plan in variant.plans.values() for each in operations(plan.body))
    assert not variant.secret_lookups


def test_both_directions_read_one_table_of_round_constants():
    cipher = dsl.load("led64")
    tables = [
        {each for each in tables_of(plan(cipher, direction=way).body) if each.name == "constants"}
        for way in (ENCRYPTION, DECRYPTION)
    ]
    assert max(table.size for table in tables[0] & tables[1]) >= 48


def test_a_network_of_swaps_is_cut_where_its_pairs_change():
    text = """
        cipher transposed
        byteorder little
        block x: u96
        sbox S: u4 -> u4 = [7, 4, 10, 9, 1, 15, 11, 0, 12, 3, 2, 6, 8, 14, 13, 5]
        perm P to [24 * j % 95 for j in 0..95] ++ [95]
        encrypt { for r in 0..20 { x = P(S(x ^ r)) } }
    """
    config = Configuration(Technique.TABLES, fused=False, linear_tables=False)
    body = plan(dsl.loads(text), config=config).body
    rounds = next(each for each in body if isinstance(each, Loop) and each.count == 20)
    outside = [each for each in rounds.head + rounds.tail if not isinstance(each, Loop)]
    assert len(outside) < 10


def test_a_state_too_large_for_scratch_stays_in_registers(monkeypatch):
    monkeypatch.setattr("lwcgen.generator.passes.roll_cells._MOST_SCRATCH_BYTES", 8)
    assert plan(dsl.load("twine80")).scratch_bytes == 0


def test_a_loop_variable_takes_its_value_before_another_is_copied_into_that_slot():
    """This schedule has a loop whose variables lie partly in registers and partly in scratch."""
    cipher = dsl.load("aes192")
    variant = search(cipher, Options("msp430", lang="c", profile="size", tables="flash"))
    assert variant.plans[Role.ENCRYPT_SCHEDULE].scratch_bytes  # and `search` has checked the result


@pytest.mark.parametrize("entry", TOYS, ids=lambda entry: entry.name)
def test_awkward_specs(entry):
    turn = TOYS.index(entry)
    assert_plan_matches(entry.load(), turn % 2, CONFIGURATIONS[turn % 4], 8, COMPACT, eager_cost)


@pytest.mark.parametrize("examples", [25, pytest.param(400, marks=pytest.mark.matrix)])
def test_random_specs(examples):
    @settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(
        specs(), st.sampled_from(CONFIGURATIONS), st.sampled_from([8, 8, 16, 32]), st.integers(0, 1)
    )
    def check(text, config, limb_bits, direction):
        assert_plan_matches(dsl.loads(text), direction, config, limb_bits, COMPACT, eager_cost)

    check()
