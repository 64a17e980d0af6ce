"""In words, what a command that deletes or discards would cost."""

from ace_hitl.policy.judge.findings import listed
from ace_hitl.policy.judge.places import Place
from ace_hitl.policy.programs.behaviour import LOSING, PathUse, Search


def loss(place: Place, cwd: str, uses: list[PathUse]) -> str | None:
    lost = [used for used in uses if used.use in LOSING]
    top = place.repository_of(cwd) or cwd
    texts = [f"{top}/{u.path[2:]}" if u.path.startswith(":/") else u.path for u in lost]
    paths = [place.spellings(cwd, text)[2] for text in texts]
    if not paths or any(used.search and used.search.is_narrowed for used in lost):
        return None
    deletes, only_new = lost[0].use != "discards", lost[0].use == "cleans"
    names = listed(["the worktree" if p == place.top else place.shortened(p) for p in paths])
    verb = "deletes" if deletes else "discards changes to"
    is_unseen = not place.sees_files or not any(map(place.may_exist, paths))
    if is_unseen or any(not place.below_top(p) or place.is_guarded(p) for p in paths):
        return None if only_new else f"{verb} {names}"
    from ace_hitl.policy.judge.contents import unsaved

    changed, ignored = unsaved(place.top, paths, with_new=deletes, with_tracked=not only_new)
    if not deletes or (only_new and (lost[0].search or Search()).among != "all"):
        ignored = []
    if changed:
        files = "1 file" if len(changed) == 1 else f"{len(changed)} files"
        what = f"deletes {files} with uncommitted changes"
        what = what if deletes else f"discards the uncommitted changes of {files}"
        more = f", and what git ignores ({listed(ignored)})" if ignored else ""
        return f"{what} ({listed(changed)}){more}"
    if ignored:
        return f"deletes what git ignores and cannot bring back ({listed(ignored)})"
    if not deletes:
        return f"would discard uncommitted changes in {names}, of which there are none now"
    return None if only_new else f"deletes {names}, where nothing is uncommitted"
