"""Reads a table from a wider one that has its entries already, as a T-table has its S-box."""

from collections.abc import Collection
from functools import cache

from lwcgen.generator.ir.nodes import Function, Table
from lwcgen.generator.records import replace


def host_tables(function: Function, hosts: Collection[Table]) -> Function:
    """Gives each table of a straight line its host, if one of `hosts` can be that."""

    @cache
    def hosted(table: Table) -> Table:
        return replace(table, host=host_of(table, hosts))

    line = function.line
    return function.with_body(replace(x, table=hosted(x.table)) if x.table else x for x in line)


def host_of(table: Table, hosts: Collection[Table]) -> Table | None:
    fitting = (each for each in hosts if each.may_host(table))
    return min(fitting, key=lambda each: each.entries, default=None)
