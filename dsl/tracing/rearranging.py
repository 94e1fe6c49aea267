"""The built-ins `reverse` and `transpose`."""

from lwcgen.dsl.ir import Node
from lwcgen.dsl.recorder import Piece
from lwcgen.dsl.tracing.tracer import Tracer
from lwcgen.dsl.tracing.values import Array, RuleError, Type, Value, described, word_type, words


def reverse(tracer: Tracer, value: Value) -> Value:
    if isinstance(value, Array):
        tracer.count_work(len(value.items) // 16)
        return Array(value.type, value.items[::-1])
    if not isinstance(value, Node):
        fix = "give it a width first, as in `u8(x)`"
        raise RuleError(f"`reverse` takes an array or a word, not {described(value)}", fix)
    tracer.count_work(value.width)
    return tracer.wire(Piece(value, bit, 1) for bit in reversed(range(value.width)))


def transpose(tracer: Tracer, value: Value) -> Value:
    if isinstance(value, Array) and len(value.type.shape) == 2:
        return _transpose_elements(tracer, value)
    if isinstance(value, Array) and len(value.type.shape) == 1 and value.type.width:
        return _transpose_bits(tracer, value)
    raise RuleError(f"`transpose` takes a 2-D array or an array of words, not {described(value)}")


def _transpose_elements(tracer: Tracer, matrix: Array) -> Array:
    tracer.count_work(matrix.type.cells)
    height, length = matrix.type.shape
    rows = [row.items for row in matrix.items if isinstance(row, Array)]
    column = Type(matrix.type.width).array(height)
    columns: list[Value] = [Array(column, [row[index] for row in rows]) for index in range(length)]
    return Array(column.array(length), columns)


def _transpose_bits(tracer: Tracer, matrix: Array) -> Array:
    tracer.count_work(matrix.type.bits)
    width = matrix.type.width
    result = word_type(len(matrix.items)).array(width)
    bottom_up = words(matrix)[::-1]
    columns = ([Piece(row, bit, 1) for row in bottom_up] for bit in reversed(range(width)))
    return Array(result, [tracer.wire(column) for column in columns])
