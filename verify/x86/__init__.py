"""x86-64: a model of the CPU for the proof, and native runs for the tests."""
