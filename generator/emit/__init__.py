"""From a cipher and options to the files in a folder."""

from lwcgen.generator.emit.pipeline import Output, generate, prepare
from lwcgen.generator.emit.request import Request, make_request

__all__ = ["Output", "Request", "generate", "make_request", "prepare"]
