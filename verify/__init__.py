"""Proves that linked machine code computes its spec, taking no hint from the generator.

`folder.verify_folder` is the way in, and `inverse.prove_inverse` checks a written `decrypt`.
"""
