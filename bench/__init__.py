"""Measurement of emitted code on simulators."""
