"""Turns the tables of `sbox`, `perm` and `matrix` declarations into layers, or says why not."""

from collections.abc import Sequence

from lwcgen.dsl import limits, syntax
from lwcgen.dsl.errors import Position, SpecError
from lwcgen.dsl.ir import Node
from lwcgen.dsl.lookups import first_repeat, inverse_table
from lwcgen.dsl.tracing import layers
from lwcgen.dsl.tracing.conversions import NO_WORD_BECOMES_AN_INT
from lwcgen.dsl.tracing.evaluator import Evaluator
from lwcgen.dsl.tracing.values import Array, Value, cells, described, type_of
from lwcgen.dsl.wording import count, number

_WIDEST_SBOX = limits.ARRAY_LENGTH.bit_length() - 1


def sbox(evaluator: Evaluator, declaration: syntax.SBox) -> layers.Layer:
    name, table = declaration.name.text, declaration.table
    cell, output = (_word_width(evaluator, end) for end in (declaration.input, declaration.output))
    if cell > _WIDEST_SBOX:
        message = f"an S-box takes at most {_WIDEST_SBOX} bits, but `{name}` takes {cell}"
        raise SpecError(message, declaration.input.position)
    entries = _array(evaluator, table, 1, f"the table of `{name}`")
    if len(entries.items) != 1 << cell:
        found = count(len(entries.items), "entry", "entries")
        message = f"`{name}` takes a `u{cell}`, so it needs {1 << cell} entries, but it has {found}"
        raise SpecError(message, table.position)
    numbers = _numbers(entries, output, table, f"`{name}`")
    return layers.SBox(name, cell, output, evaluator.tracer.intern(numbers))


def permutation(evaluator: Evaluator, declaration: syntax.Perm) -> layers.Layer:
    name, table = declaration.name.text, declaration.table
    entries = _array(evaluator, table, 1, f"the table of `{name}`")
    if entries.type.width:
        message = f"the table of `{name}` must hold `int`s, but it is {described(entries)}"
        raise SpecError(message, table.position, NO_WORD_BECOMES_AN_INT)
    positions = [entry for entry in entries.items if isinstance(entry, int)]
    _check_permutes(positions, f"`{name}` is not a permutation", table)
    moves_to = declaration.direction.text == "to"
    return layers.Permutation(name, inverse_table(positions) if moves_to else positions)


def _check_permutes(positions: Sequence[int], verdict: str, table: syntax.Expression) -> None:
    size = len(positions)
    for index, position in enumerate(positions):
        if not 0 <= position < size:
            message = f"entry {index} is {number(position)}, but positions run from 0 to {size - 1}"
            from_one = sorted(positions) == list(range(1, size + 1))
            fix = "this table counts from 1: write `[p - 1 for p in [...]]`" if from_one else ""
            raise SpecError(f"{verdict}: {message}", _entry_position(table, index), fix)
    if repeat := first_repeat(positions):
        first, second = repeat
        message = f"position {positions[first]} is repeated, as entries {first} and {second}"
        fix = f"position {min(set(range(size)) - set(positions))} is missing"
        raise SpecError(f"{verdict}: {message}", _entry_position(table, second), fix)


def matrix(evaluator: Evaluator, declaration: syntax.Matrix) -> layers.Layer:
    name = declaration.name.text
    polynomial = _polynomial(evaluator, declaration.polynomial)
    degree = polynomial.bit_length() - 1
    entries = _array(evaluator, declaration.rows, 2, f"the matrix `{name}`")
    rows, columns = entries.type.shape
    owner = f"`{name}`" if declaration.polynomial else f"`{name}`, which has no `over`,"
    numbers = _numbers(entries, degree, declaration.rows, owner)
    evaluator.tracer.count_work(len(numbers) * degree * (1 + rows * degree // limits.BITS))
    images = []
    for column in range(columns):
        multiples = numbers[column::columns]
        for _ in range(degree):
            images.append(sum(entry << row * degree for row, entry in enumerate(multiples)))
            multiples = [min(entry << 1, entry << 1 ^ polynomial) for entry in multiples]
    field_degree = degree if declaration.polynomial else 0
    return layers.Matrix(name, rows, columns, field_degree, evaluator.tracer.intern(images))


def _polynomial(evaluator: Evaluator, expression: syntax.Expression | None) -> int:
    if expression is None:
        return 0b10
    polynomial = evaluator.integer(expression, "the polynomial")
    if polynomial < 0b10:
        fix = "write it with its leading term: `0x13` is x^4 + x + 1"
        message = f"{number(polynomial)} is not a polynomial of degree 1 or more"
        raise SpecError(message, expression.position, fix)
    return polynomial


def _word_width(evaluator: Evaluator, type_name: syntax.TypeName) -> int:
    type_ = evaluator.type(type_name)
    if type_.shape or not type_.width:
        message = f"an S-box maps a word to a word, but this is `{type_}`"
        raise SpecError(message, type_name.position, "write it like `sbox S: u4 -> u4 = [...]`")
    return type_.width


def _array(evaluator: Evaluator, table: syntax.Expression, dimensions: int, role: str) -> Array:
    value = evaluator.value(table)
    if not isinstance(value, Array) or len(value.type.shape) != dimensions or not value.type.cells:
        wanted = "an array of numbers" if dimensions == 1 else "an array of rows of numbers"
        raise SpecError(f"{role} must be {wanted}, but it is {described(value)}", table.position)
    evaluator.tracer.count_work(value.type.cells)
    return value


def _numbers(entries: Array, width: int, table: syntax.Expression, owner: str) -> list[int]:
    """The entries, each of which must be a word of `width` bits, or an `int` that fits in one."""
    if entries.type.width not in (0, width):
        message = f"the entries of {owner} must be `u{width}`, but these are `{type_of(entries)}`"
        raise SpecError(message, table.position)
    numbers = [_number(cell) for cell in cells(entries)]
    for index, entry in enumerate(numbers):
        if entry < 0 or entry.bit_length() > width:
            path = divmod(index, entries.type.shape[1]) if entries.type.shape[1:] else (index,)
            message = f"the entries of {owner} must fit in a `u{width}`, but one is {number(entry)}"
            raise SpecError(message, _entry_position(table, *path))
    return numbers


def _number(cell: Value) -> int:
    assert isinstance(cell, int | Node)
    return cell if isinstance(cell, int) else cell.value


def _entry_position(table: syntax.Expression, *path: int) -> Position:
    """Where an entry is written, or else where the table is."""
    for index in path:
        if not isinstance(table, syntax.ArrayLiteral):
            break
        table = table.elements[index]
    return table.position
