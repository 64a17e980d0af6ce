"""Which files git's subcommands reach: by pathspecs, by `REV:PATH`, or by naming none."""

import re
from collections.abc import Sequence

from ace_hitl.policy.programs.behaviour import History, Search, Use
from ace_hitl.policy.programs.run import Run, is_literal, listed

_TOP = ":/"
_SUMMARIES = "--stat --numstat --shortstat --dirstat --name-only --name-status --raw --summary"
_ALL_COMMITS = "--all --branches --tags --remotes --glob -g --walk-reflogs --reflog --not --merge"
_LAYOUTS = "-p -u --patch -U --unified --stat --oneline --format --pretty --no-color --color"
_PATCHES = (
    "-p -u --patch --patch-with-stat -U --unified -c --cc -L --check --binary -W "
    "--function-context --word-diff --color-words --word-diff-regex"
)


def _split(run: Run) -> tuple[list[str], list[str]]:
    """The operands before `--`, which may be revisions or paths, and the paths after it."""
    texts = [operand.text for operand in run.operands]
    return (texts, []) if run.dashes is None else (texts[: run.dashes], texts[run.dashes :])


def _texts(run: Run) -> list[str]:
    return [operand.text for operand in run.operands]


def _use_pathspecs(run: Run, use: Use, specs: Sequence[str], search: Search) -> None:
    taken = [spec for spec in specs if not spec.startswith((":!", ":^", ":(exclude)"))]
    for spec in taken if taken or not specs else [_TOP]:
        if spec.startswith(":") and not re.match(r":/(?![!^:/])", spec):
            run.use(use, _TOP, search)
        elif glob := re.search(r"[*?[\\]", spec):
            # A `*` matches slashes too, so only the end of a glob says something of names.
            ending = re.search(r"\*[\w.-]+\Z", spec)
            names = (ending[0],) if ending and "\\" not in spec else ()
            folder = spec[: spec.rfind("/", 0, glob.start()) + 1] or "."
            is_sure = is_literal(spec) and ".." not in spec[glob.start() :]
            run.use(use, folder if is_sure else _TOP, search._replace(names=names * is_sure))
        else:
            run.use(use, spec, search)


def _use_objects(run: Run, words: Sequence[str], search: Search | None) -> list[str]:
    """Reads each `REV:PATH`, and returns the other words."""
    others = []
    for word in words:
        found = re.fullmatch(r"(?s)(?::[0-3]|(?>\{[^}]*\}|[^:{])*+):(.*)", word)
        if found and not word.startswith((":/", ":!", ":^", ":(")):
            path = found[1] if found[1].startswith(("./", "../")) else _TOP + found[1]
            run.use("reads", path, search)
            if ".." not in word.partition(":")[0] and ":" not in found[1]:
                continue
            run.use("reads", _TOP, Search("tracked"))  # A range of two objects.
        else:
            others.append(word)
    return others


def _use_history(run: Run, shows_content: bool, search: Search, default: str = _TOP) -> None:
    unsure, paths = _split(run)
    others = _use_objects(run, unsure, search if run.rule[-1] != "show" else None)
    use: Use = "reads" if shows_content else "lists"
    if shows_content and search.among == "tracked" and all(map(is_literal, others)):
        has_trees = others != unsure and run.rule[-1] != "show"
        history = History("ancestors", ("--all",)) if has_trees else _history(run, tuple(others))
        search = search._replace(history=history)
    if run.dashes is None:
        _use_pathspecs(run, use, others, search)
    elif not all(map(is_literal, others)):
        run.use(use, default, search)
    is_all_objects = unsure and not others and run.rule[-1] == "show"
    if run.given("--full-diff -L --follow") or not (paths or is_all_objects):
        run.use(use, default, search)
    _use_pathspecs(run, use, paths, search)


def _history(run: Run, words: tuple[str, ...]) -> History | None:
    """A file that is no longer tracked is still in its old commits."""
    match run.rule[1:]:
        case ["diff"]:
            return History("difference", words)
        case ["grep"]:
            return History("files", words) if words else None
        case ["show"] if not run.given(_ALL_COMMITS):
            return History("changes", words)
        case ["log"] if not run.given(_ALL_COMMITS):
            return History("ancestors", words, _count(run))
        case ["stash", "show"]:
            return None
    return History("ancestors", ("--all", *words))


def _count(run: Run) -> int | None:
    """Of the newest commits, if nothing else picks among them."""
    counts = run.given("-NUM -n --max-count")
    if len(counts) != 1 or len(run.options) != 1 + len(run.given(_LAYOUTS)) or _split(run)[1][1:]:
        return None
    digits = "".join(counts[0].values) or run.words[counts[0].end - 1].lstrip("-")
    return int(digits) if re.fullmatch(r"[0-9]{1,4}", digits) else None


def _shows_patch(run: Run, *, by_default: bool) -> bool:
    is_summary = run.given(f"{_SUMMARIES} --compact-summary -s --no-patch --quiet")
    return bool(run.given(_PATCHES)) or (by_default and not is_summary)


def _use_blobs(run: Run) -> None:
    """One is shown whole, whatever the options and paths."""
    hash_ = r"[0-9a-fA-F]{4,}(\Z|\^\{)|.*-g[0-9a-f]{4,}\Z"
    if hashes := tuple(word for word in _split(run)[0] if re.match(hash_, word)):
        run.use("reads", _TOP, Search("tracked", history=History("blobs", hashes)))


def diff(run: Run) -> None:
    texts = _texts(run)
    # With a path outside the repository, it compares files on disk.
    is_outside = len(texts) == 2 and any(re.search(r"^/|(^|/)\.\.(/|$)", text) for text in texts)
    if is_outside or run.given("--no-index"):
        for text in texts:
            run.use("reads", text, Search())
        if run.given("--no-index"):
            return
    search = Search("modified" if _split(run)[0] in ([], ["HEAD"]) else "tracked")
    shows_patch = _shows_patch(run, by_default=True)
    _use_history(run, shows_patch, search)
    if shows_patch:
        _use_blobs(run)
    if run.given("--name-only") and len(run.options) == len(
        run.given("--name-only --cached --staged --diff-filter")
    ):
        run.prints = "paths"


def log(run: Run) -> None:
    _use_history(run, _shows_patch(run, by_default=False), Search("tracked"))


def show(run: Run) -> None:
    _use_history(run, _shows_patch(run, by_default=True), Search("tracked"))
    _use_blobs(run)


def cat_file(run: Run) -> None:
    if _use_objects(run, _texts(run)[-1:], None) and not run.given("-t -s -e"):
        run.use("reads", _TOP, Search("tracked", history=History("blobs", (_texts(run)[-1],))))


def grep(run: Run) -> None:
    if run.operands and not run.given("-e -f"):
        del run.operands[0]
        run.dashes = None if not run.dashes else run.dashes - 1
    _use_history(run, True, run.search or Search(), ".")
    _use_blobs(run)


def working_copy(run: Run) -> None:
    """As Jujutsu does, which tracks all that is not ignored."""
    if _shows_patch(run, by_default=run.rule[-1] != "log") or run.given("--git"):
        run.use("reads", _TOP, Search("unignored"))


def status(run: Run) -> None:
    _use_pathspecs(run, "lists", _texts(run), Search("unignored"))
    if run.given("-v --verbose"):
        run.use("reads", _TOP, Search("modified"))


def ls_files(run: Run) -> None:
    _use_pathspecs(run, "lists", _texts(run) or ["."], Search("tracked"))


def add(run: Run) -> None:
    is_update = run.given("-u --update") and not run.given("-f --force")
    search = Search("modified") if is_update else run.search or Search()
    _use_pathspecs(run, "reads", _texts(run) or [_TOP], search)


def commit(run: Run) -> None:
    if run.given("-v --verbose"):
        run.use("reads", _TOP, Search("modified"))
    everything = [_TOP] if run.given("-a --all") else []
    _use_pathspecs(run, "reads", _texts(run) or everything, Search("modified"))


def stash(run: Run) -> None:
    if run.given("-u --include-untracked"):
        specs = _texts(run) if run.rule[-1] != "save" else []
        _use_pathspecs(run, "reads", specs or [_TOP], Search("unignored"))


def remove(run: Run) -> None:
    use: Use = "lists" if run.given("--cached") else "deletes"
    _use_pathspecs(run, use, _texts(run), Search("tracked"))


def restore(run: Run) -> None:
    use: Use = "lists" if run.kind == "rewrites" else "discards"
    _use_pathspecs(run, use, _texts(run), Search("tracked"))


def checkout(run: Run) -> None:
    unsure, paths = _split(run)
    paths = unsure[1:] + paths
    if not paths and unsure and run.dashes is None and not run.given("-b -B -d --detach"):
        # No branch has such a name.
        if re.search(r"^[.:/]|[*?[\\\0\1 ]|/\.|/\Z", unsure[0]) or run.given("--ours --theirs"):
            paths = unsure
        elif unsure != ["-"]:
            run.use("discards", unsure[0], Search("tracked"))
    if paths:
        run.worsen("destroys", f"discards changes to {listed(paths)}")
        _use_pathspecs(run, "discards", paths, Search("tracked"))
