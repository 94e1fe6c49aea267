"""File frames of the emitted code."""
