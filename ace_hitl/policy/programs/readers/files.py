"""Programs whose operands' roles depend on how many there are."""

from ace_hitl.policy.programs.behaviour import FOUND, PathUse, Search, Use
from ace_hitl.policy.programs.run import Run, shown


def input_and_output(run: Run) -> None:
    for at, (path, end) in enumerate(run.operands):
        run.use("overwrites" if at else "reads", path)
        if at or path == FOUND:  # That may be two.
            run.worsen("unknown", f"writes {shown(path)}", end)


def tree(run: Run) -> None:
    """It takes an option's value from the next word, and reads on in the cluster."""
    for option in run.given("-L -I -P"):
        if option.values != (run.words[option.end - 1],) and option.name != "-L":
            run.worsen("unknown", "has an option that is not known")


def copy(run: Run) -> None:
    is_deep = run.given("-a -r -R --archive --recursive")
    # On macOS, `-r` follows links.
    search = Search(follows_links=bool(run.given("-r -L --dereference"))) if is_deep else None
    _transfer(run, "reads", search)


def move(run: Run) -> None:
    _transfer(run, "moves", Search())


def link(run: Run) -> None:
    _transfer(run, "mentions", None)


def _transfer(run: Run, use: Use, search: Search | None) -> None:
    sources = [operand.text for operand in run.operands]
    targets = [value.text for value in run.values("-t --target-directory")]
    if not targets and sources:
        targets = [sources.pop() if len(sources) > 1 else "."]
    for source in sources:
        run.use(use, source, search)
    # These put what a folder holds straight into the target.
    merges = run.given("-T --no-target-directory") or any(
        source.rpartition("/")[2] in ("", ".", "..") and use == "reads" for source in sources
    )
    below = None if search is None else Search()
    for target in targets:
        run.paths.append(PathUse("overwrites", target, below, () if merges else tuple(sources)))
