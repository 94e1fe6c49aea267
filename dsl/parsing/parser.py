"""Text to a syntax tree."""

from functools import cache
from importlib.resources import files

from lark import Lark, UnexpectedCharacters, UnexpectedToken

from lwcgen.dsl import syntax
from lwcgen.dsl.parsing import advice
from lwcgen.dsl.parsing.builder import Builder
from lwcgen.dsl.parsing.tokens import Statements


def parse(text: str) -> syntax.Spec:
    """The syntax tree of `text`, or a `SpecError` for its first mistake."""
    try:
        spec: object = _parser().parse(text)
    except UnexpectedCharacters as error:
        raise advice.stray_character(text, error) from None
    except UnexpectedToken as error:
        raise advice.unexpected_token(text, _parser().lex(text), error) from None
    assert isinstance(spec, syntax.Spec)
    return spec


@cache
def _parser() -> Lark:
    grammar = files(__package__).joinpath("grammar.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", lexer="basic", postlex=Statements(), transformer=Builder())
