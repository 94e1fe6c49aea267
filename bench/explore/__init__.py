"""Sweeps of the design space: many variants of many ciphers, measured, and their Pareto fronts."""
