from typing import NamedTuple


class Program(NamedTuple):
    argv: tuple[str, ...]
    cwd: str
