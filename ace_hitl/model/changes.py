"""What has changed since an ask, in words, and as a digest that a person can accept."""

import json
from collections.abc import Collection, Mapping

from ace_hitl.model.ids import hex_of
from ace_hitl.model.values import Baseline, Changes

OTHER_FILES = "other files"
"""In a baseline's `files`, this stands for those beyond the most that it names."""
_MOST_SHOWN = 12


def changes_between(
    asked: Baseline | None,
    now: Baseline | None,
    pins: Mapping[str, str | None],
    attachments: Mapping[str, str | None],
    commits: tuple[str, list[str]] | None = None,
) -> Changes | None:
    """`pins` and `attachments` have the new hash of each that has changed. `commits` has the
    subject of a new commit, and the files in which it differs from the old."""
    lines = _lines(asked, now) if asked and now else []
    if commits:
        subject, files = commits[0], listed(commits[1]) or "no file"
        lines.append(f'the commit is now "{subject}", which changes {files}')
    if now and not asked:
        lines.append("its record is gone, so nothing shows what changed since it was asked")
    if pins:
        lines.append(f"a pinned file changed since it was asked: {listed(pins)}")
    if attachments:
        lines.append(f"an attachment changed since it was asked: {listed(attachments)}")
    if asked and now:
        paths = _changed_files(asked, now).difference(pins, attachments)
        short = [path.removeprefix(f"{asked.worktree}/") for path in sorted(paths)]
        lines += [f"files changed since it was asked: {listed(short)}"] if paths else []
    state = json.dumps([now, pins, attachments], sort_keys=True)
    return Changes(tuple(lines), hex_of(state)[:12]) if lines else None


def _lines(asked: Baseline, now: Baseline) -> list[str]:
    old, new, lines = asked.binding, now.binding, []
    if new.folder != old.folder:
        fate = f"now leads to {new.folder}" if new.folder else "is gone"
        return [f"its folder {old.folder} {fate}"]
    if new.branch != old.branch:
        lines.append(f"the branch changed from {old.branch or 'none'} to {new.branch or 'none'}")
    if new.commit != old.commit:
        before, after = (commit[:10] if commit else "none" for commit in (old.commit, new.commit))
        lines.append(f"the commit changed from {before} to {after}")
    return lines


def _changed_files(asked: Baseline, now: Baseline) -> set[str]:
    """After a commit or a move, only those that the new state does not account for."""
    paths = {*now.files, *(asked.files if asked.binding == now.binding else ())}
    return {path for path in paths if asked.files.get(path) != now.files.get(path)}


def listed(names: Collection[str], most: int = _MOST_SHOWN) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join([*names][:most]) + more


def difference(changes: Changes | None, accepted: Changes | None) -> str | None:
    """How the present state differs from the one that was approved, if it does."""
    if (changes and changes.digest) == (accepted and accepted.digest):
        return None
    said = "; ".join(changes.lines) if changes else "it is back as it was asked"
    return f"it changed again after its approval ({said})" if accepted else said


def how_to_accept(changes: Changes) -> str:
    return (
        "Look at that. To approve it as it is now, answer with `update` or `deliver` and add: "
        f"--accept-changes {changes.digest}"
    )


def problem_of(changes: Changes | None) -> str | None:
    """For a reader that looks only at an event's `problem`."""
    return f"It is no longer as it was asked: {'; '.join(changes.lines)}." if changes else None
