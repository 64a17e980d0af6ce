"""What we write is its user's alone, and stays inside its store."""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from ace_hitl import Hitl, HitlError
from ace_hitl.store.files import index


def mode(path):
    return stat.S_IMODE(path.lstat().st_mode)


def below(*folders):
    return [path for folder in folders for path in (folder, *folder.rglob("*"))]


def open_to_others(*folders):
    return [path for path in below(*folders) if mode(path) & 0o077 and not path.is_symlink()]


def loosen(*folders):
    for path in below(*folders):
        path.chmod(0o755 if path.is_dir() else 0o644)


def use(tree):
    (tree.path / "key.txt").write_text("made up")
    hitl = Hitl(tree.path, session="s1", face="mcp")
    event = hitl.ask("Go?", provider="local", key="k", attachments=[tree.path / "key.txt"])
    hitl.sessions.tell(hitl.sessions.ping().id, "Hello")
    hitl.sessions.inbox()
    Hitl(tree.path).answer(event.id, "yes")
    hitl.wait(event.id)
    hitl.update(event.id, move_to="archive")
    hitl.list(folder="all")


@pytest.fixture(autouse=True)
def indexed(monkeypatch):
    monkeypatch.setattr(index, "WORTHWHILE", 0)
    monkeypatch.setattr("ace_hitl.store.files.layout.QUIET_S", 0)


def test_all_that_is_written_is_private_whatever_the_umask(main, home):
    os.umask(0)
    use(main)
    assert (main.store / ".state/.index").exists()
    assert open_to_others(main.store, main.path / ".git/ace-hitl", home / ".ace") == []


def test_a_projects_own_files_keep_the_usual_rights(main):
    main.run("init", "--agent", "claude")
    made = below(main.path / ".ace", main.path / ".claude")
    assert {mode(path) for path in made if "local" not in path.name} == {0o755, 0o644}


def test_a_read_closes_an_old_store_but_follows_no_link(main, hitl, tmp_path):
    use(main)
    loosen(*(folders := (main.store, main.path / ".git/ace-hitl")))
    (outside := tmp_path / "outside").mkdir()
    (main.store / "link").symlink_to(outside)
    hitl.list()
    assert (open_to_others(*folders), mode(outside)) == ([], 0o755)


def test_a_store_that_git_has_put_back_is_closed_again(main, hitl):
    hitl.create("Go?")
    main.git("stash", "--all")
    main.git("stash", "pop")
    assert mode(main.store) == 0o755
    assert (len(hitl.list()), open_to_others(main.store)) == (1, [])


def test_a_folder_that_is_only_named_as_a_store_keeps_its_rights(main, tmp_path):
    (tmp_path / "site/.state").mkdir(parents=True)
    main.store.parent.mkdir()
    main.store.symlink_to(tmp_path / "site")
    Hitl(main.path).list()
    assert mode(tmp_path / "site") == 0o755


@pytest.mark.parametrize("rights", [0o2770, 0o2750, 0o777])
def test_a_shared_store_stays_shared_and_passes_its_rights_on(main, rights):
    main.store.mkdir(parents=True)
    main.store.chmod(rights)
    use(main)
    assert {mode(path) for path in below(main.store)} == {rights, rights & 0o666}


def test_a_shared_repository_shares_its_log_and_lets_the_group_read_the_store(main):
    main.git("config", "core.sharedRepository", "group")
    use(main)
    assert {mode(path) for path in below(main.store)} == {0o2750, 0o640}
    assert mode(main.path / ".git/ace-hitl/audit.jsonl") == 0o660


class Swapper:
    """Puts a link to a twin in place of a folder, just before the nth call that changes a file."""

    current = None

    def __init__(self, folder, twin, countdown):
        self.folder, self.twin, self.countdown = folder, twin, countdown

    @classmethod
    def on_audit(cls, event, arguments):
        opens = event == "open" and arguments[2] & os.O_CREAT
        changes = event in ("os.rename", "os.remove", "os.mkdir", "os.link", "sqlite3.connect")
        if (self := cls.current) and (opens or changes):
            self.countdown -= 1
            if not self.countdown:
                cls.current = None
                os.rename(self.folder, f"{self.folder}.former")
                os.symlink(self.twin, self.folder)


sys.addaudithook(Swapper.on_audit)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("swapped", [".state/{id}", ".state", ".mail", ".", ".."])
def test_a_folder_swapped_for_a_link_at_any_moment_leads_no_change_outside(main, tmp_path, swapped):
    hitl = Hitl(main.path, face="hook")
    hitl.sessions.tell(None, "A task")
    for moment in range(1, 200):
        event = hitl.create("Go?")
        name = swapped.format(id=event.id)
        folder, twin = Path(os.path.normpath(main.store / name)), tmp_path / f"twin{moment}"
        twin.mkdir()
        for kept in ("record.json", "lock", Path(event.path).name, ".index"):
            (twin / kept).touch()
        for inner in (event.id, "tasks", "hitl", Path(event.path).parent.name):
            (twin / inner).mkdir()
        before, Swapper.current = contents(twin), Swapper(folder, twin, moment)
        try:
            with suppress(HitlError):
                hitl.cancel(event.id)
                hitl.sessions.tell(None, "Another") if swapped == ".mail" else hitl.list()
        finally:
            was_reached, Swapper.current = not Swapper.current, None
        if not was_reached:
            break
        assert contents(twin) == before, moment
        folder.unlink()
        os.rename(f"{folder}.former", folder)
    assert 5 < moment < 199
