"""Finds compilers, builds emitted code and runs it on simulators."""
