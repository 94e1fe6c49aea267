"""Derives decryption from the trace of encryption.

The trace is cut into segments (`segments`), which are undone from last to first. A segment is
undone one operation at a time (`undoing`), on a record of which bits are known (`knowledge`).
When no single operation can be undone, the smallest system of equations that is left
(`systems`) goes to the solvers: `linear`, `tables` and `relaxation`.
"""
