"""A compiler for lightweight ciphers."""
