"""Circuits over unknown bits: the common ground on which a spec and machine code are compared."""
