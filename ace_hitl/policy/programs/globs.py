"""The globs by which a search takes or leaves files."""

import re


def is_plain_glob(glob: str) -> bool:
    """One for a name, which every program reads alike."""
    return re.fullmatch(r"[\w*?.-]+", glob) is not None


def spelled_out(glob: str) -> list[str]:
    """`*.{a,b}` has two."""
    found = re.fullmatch(r"([^{}]*)\{([\w.,-]*)\}", glob)
    return [found[1] + end for end in found[2].split(",")] if found else [glob]
