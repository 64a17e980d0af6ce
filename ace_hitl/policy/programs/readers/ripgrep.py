"""Which files the globs of `rg` make it search."""

import re

from ace_hitl.policy.programs.run import Run


def read(run: Run) -> None:
    """A glob that takes files in overrules both the ignore files and hiding."""
    globs = [value.text for value in run.values("-g --glob")]
    taken = [glob for glob in globs if not glob.startswith("!")]
    if run.search is None or run.given("--iglob"):
        return
    if taken:
        names = [name for glob in taken for name in _names(glob)]
        is_plain = all(map(_is_plain, names))
        search = run.search._replace(among="all", hidden=True, names=tuple(names) * is_plain)
    else:
        skips = [glob[1:].removeprefix("**/") for glob in globs]
        search = run.search._replace(skips=tuple(filter(_is_plain, skips)))
    run.paths = [path._replace(search=search) if path.search else path for path in run.paths]


def _names(glob: str) -> list[str]:
    found = re.fullmatch(r"(?:[\w*./-]*/)?([^{}/]*)(?:\{([\w.,-]*)\})?", glob)
    return [found[1] + end for end in (found[2] or "").split(",")] if found else [""]


def _is_plain(glob: str) -> bool:
    return re.fullmatch(r"[\w*?.-]+", glob) is not None
