"""Ways to keep fast tables and fast code within a budget for flash."""

import pytest
from support.corpus import FOLDER

from lwcgen import dsl
from lwcgen.generator.ir.nodes import Role, table_of
from lwcgen.generator.ir.secrecy import secret_tables
from lwcgen.generator.options import Options
from lwcgen.generator.passes.host_tables import host_of
from lwcgen.generator.search import search


def fastest(instance, arch, max_flash, **defines):
    options = Options(
        arch,
        profile="speed",
        only="encrypt",
        max_flash=max_flash,
        tables="flash",
        aligned=True,
        no_scrub=True,
    )
    return search(dsl.load(instance, defines=defines), options)


def test_a_host_has_the_entries_in_its_low_bytes():
    guest, host = table_of([3, 1, 2, 0], "guest"), table_of([0x103, 0x201, 0x302, 0x400], "host")
    others = [table_of([0x300, 0x100, 0x200, 0], "high"), table_of([0x103, 0x201], "short"), guest]
    assert host_of(guest, [*others, host]) == host
    assert host_of(guest, others) is None


def test_one_table_serves_all_the_rounds_and_the_schedule():
    variant = fastest("aes128", "cortex-m3", 1528)
    tables = [table for plan in variant.plans.values() for table in secret_tables(plan.body)]
    assert {table.stored.size for table in tables} == {1024}
    assert variant.library.figures.cycles[Role.ENCRYPT] < 720


def test_tables_that_a_loop_lays_end_to_end_leave_their_hosts():
    cipher = dsl.load(FOLDER / "sparx64_128.lwc")
    options = Options(
        "cortex-m3", profile="size", only="encrypt", technique="tables", tables="flash"
    )
    assert search(cipher, options).secret_lookups  # and it has passed its self-check


def test_code_that_just_misses_its_budget_gives_up_a_few_cycles():
    free = fastest("xoodoo", "cortex-m3", None, ROUNDS=4).library.figures
    lean = fastest("xoodoo", "cortex-m3", free.flash_bytes - 16, ROUNDS=4).library.figures
    assert lean.cycles[Role.PERMUTE] <= free.cycles[Role.PERMUTE] + 16


@pytest.mark.matrix
def test_compact_code_looks_up_two_nibbles_at_once_if_there_is_room():
    def entries(max_flash):
        plan = fastest("spongent160", "msp430", max_flash).plans[Role.PERMUTE]
        return max(len(table.entries) for table in secret_tables(plan.body))

    assert (entries(500), entries(800)) == (16, 256)
