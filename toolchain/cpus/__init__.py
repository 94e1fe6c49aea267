"""One simulated CPU per module, each behind the `Cpu` interface.

Their semantics and timings owe nothing to the generator's, so that one checks the other.
"""
