"""A syntax tree to traces: the spec is run, and so type-checked, with block and key unknown."""
