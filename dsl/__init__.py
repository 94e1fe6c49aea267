"""Spec text to a checked cipher, with its interpreter and its inverse."""
