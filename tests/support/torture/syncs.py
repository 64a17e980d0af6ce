"""Replays a trace against a disk that keeps only what was synced.

A kill leaves the page cache intact, so only the order of the calls can show a missing sync.
A file's bytes last once the file is synced; a name lasts once its folder is.
"""

import os

from support.torture import SOURCE, strace

_WHOLE = ("/record.json", "/effect-started", ".md")


class Disk:
    def __init__(self, tree, calls):
        self._unsynced_bytes, self._unsynced_names, self._changed = set(), set(), set()
        for call in calls:
            if call.changes(tree.path) and not call.failed:
                self._apply(call.name, *call.paths)

    def _apply(self, name, path, target=None):
        if name in strace.WRITES:
            self._unsynced_bytes.add(path)
            self._changed.add(path)
        elif name in strace.SYNCS:
            self._unsynced_bytes.discard(path)
            self._unsynced_names -= {n for n in self._unsynced_names if os.path.dirname(n) == path}
        elif name in strace.RENAMES | strace.LINKS:
            self._publish(path, target)
            self._name(path)
        elif name in strace.OPENS | strace.MAKES | strace.REMOVES:
            self._name(path)

    def _name(self, path):
        self._unsynced_names.add(path)
        self._changed.add(path)

    def _publish(self, source, target):
        def moved(paths):
            return {target + path.removeprefix(source) for path in paths if _within(path, source)}

        early = moved(self._unsynced_bytes) | (moved(self._unsynced_names) - {target})
        torn = [path for path in early if path.endswith(_WHOLE)]
        assert not torn, f"not synced before it got its name: {torn}"
        self._unsynced_bytes |= moved(self._unsynced_bytes)
        self._unsynced_names |= moved(self._unsynced_names)
        self._name(target)

    def has_changed(self, path):
        return str(path) in self._changed

    def require_lasting(self, path):
        """The trace made, replaced or removed `path`, and a power cut would not undo that."""
        path = str(path)
        assert any(_within(path, name) for name in self._changed), f"never changed: {path}"
        unsynced = [name for name in self._unsynced_names if _within(path, name)]
        assert not unsynced, f"not synced in their folders: {unsynced}"
        assert path not in self._unsynced_bytes, f"not synced: {path}"


def _within(path, folder):
    return f"{path}/".startswith(f"{folder}/")


class Replay:
    """One successful command, with all that it starts."""

    def __init__(self, tree, *arguments, stdin="", source=SOURCE):
        self._tree = tree
        done = strace.trace(tree, source, [*arguments, "--json"], stdin)
        assert done.code == 0, done.err
        self.out, self._calls = done.out, done.calls

    def at_success(self):
        return self._before(strace.WRITES, strace.output_of(self._tree))

    def at_exit(self):
        return Disk(self._tree, self._calls)

    def at_removal_of(self, path):
        return self._before(strace.REMOVES, path)

    def at_write_of(self, path):
        return self._before(strace.WRITES, path)

    def at_start_of(self, program):
        return self._before({"execve"}, program)

    def _before(self, names, path):
        for index, call in enumerate(self._calls):
            if call.name in names and call.paths[:1] == [str(path)]:
                return Disk(self._tree, self._calls[:index])
        raise AssertionError(f"the trace never reaches {path}")


def state_of(tree, event_id, name="record.json"):
    return tree.store / ".state" / event_id / name


def check_an_answer_lasts(tree, source=SOURCE):
    event = tree.create()
    disk = Replay(tree, "deliver", event["id"], stdin="this one", source=source).at_success()
    disk.require_lasting(state_of(tree, event["id"]))
