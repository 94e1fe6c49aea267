"""Verilog cores for the tests."""

from lwcgen.generator.emit import generate, make_request
from lwcgen.generator.options import Options


def emit_core(cipher, directory, **options):
    """Writes the core, and returns its manifest."""
    return generate(make_request(cipher, Options("verilog", **options), None, directory)).manifest
