"""A compiler for lightweight ciphers. Only the names in `__all__` are public."""

from typing import TYPE_CHECKING

from lwcgen.version import __version__

__all__ = [
    "Cipher",
    "Generated",
    "LwcgenError",
    "SpecError",
    "UsageError",
    "__version__",
    "generate",
    "load",
]

if TYPE_CHECKING:
    from lwcgen.api import Cipher, Generated, generate, load
    from lwcgen.dsl.errors import LwcgenError, SpecError, UsageError
else:
    # Imported on first use, so that the command is ready for Ctrl-C before anything heavy loads.
    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'lwcgen' has no attribute {name!r}")
        from lwcgen import api
        from lwcgen.dsl import errors

        return getattr(errors if name.endswith("Error") else api, name)

    def __dir__():
        return __all__
