"""Proofs that linked machine code equals its spec."""
