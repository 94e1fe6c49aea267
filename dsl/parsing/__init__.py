"""Text to a syntax tree whose names are sound."""
