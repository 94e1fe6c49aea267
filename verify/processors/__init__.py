"""Runs machine code on unknown bits. Control flow and addresses stay concrete; data does not."""
