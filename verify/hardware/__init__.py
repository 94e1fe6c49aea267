"""Tests a Verilog core in Icarus, through its ports alone. Nothing here is a proof."""

from lwcgen.verify.hardware.simulation import Simulation, simulate_core

__all__ = ["Simulation", "simulate_core"]
