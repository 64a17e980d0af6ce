"""Which files the globs of `rg` make it search."""

import re

from ace_hitl.policy.programs.globs import is_plain_glob, spelled_out
from ace_hitl.policy.programs.run import Run


def read(run: Run) -> None:
    """A glob that takes files in overrules both the ignore files and hiding."""
    globs = [value.text for value in run.values("-g --glob")]
    taken = [glob for glob in globs if not glob.startswith("!")]
    if run.search is None or run.given("--iglob"):
        return
    if taken:
        names = [name for glob in taken for name in spelled_out(re.sub(r"^[\w*./-]*/", "", glob))]
        is_plain = all(map(is_plain_glob, names))
        search = run.search._replace(hidden=True, names=tuple(names), named_if_ignored=True)
        search = search if is_plain else run.search._replace(among="all", hidden=True)
    else:
        skips = [glob[1:].removeprefix("**/") for glob in globs]
        search = run.search._replace(skips=tuple(filter(is_plain_glob, skips)))
    run.paths = [path._replace(search=search) if path.search else path for path in run.paths]
    # A glob with a slash is from the working folder.
    folders = [re.match(r"(\w[\w.-]*/)*", glob) for glob in taken]
    if taken and all(folder and folder[0] for folder in folders) and run.paths[-1].path == ".":
        whole = run.paths.pop()
        below = whole._replace(search=search._replace(among="all"))
        run.paths += [below._replace(path=folder[0]) for folder in folders if folder]
