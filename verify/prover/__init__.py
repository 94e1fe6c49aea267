"""Decides whether two parts of one bit graph compute the same."""
