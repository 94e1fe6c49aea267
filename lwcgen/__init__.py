"""A compiler for lightweight ciphers."""

__version__ = "0.1.0"
