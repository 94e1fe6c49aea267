"""Bitslicing: a vector, or *slice*, holds one bit of many blocks.

    reading ──netlist──▶ gates ──tasks──▶ layers of small circuits ──program──▶ routines and addresses

The key schedule takes the same path, so each block may have its own key.
"""
