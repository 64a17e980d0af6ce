"""Immutable values, the transition table and errors. No I/O.

Values are NamedTuples because every command imports them, and dataclasses cost several times
as much to define.
"""
