"""Verilog cores."""
