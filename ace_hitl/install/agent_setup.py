"""`init --agent` and `hook install`, their undoing, and `hook status`."""

import os
from collections.abc import Iterable

from ace_hitl.install import advice, copies, project
from ace_hitl.install.changes import Changes, File
from ace_hitl.install.first_policy import FirstPolicy
from ace_hitl.install.hook_entries import Approvals
from ace_hitl.install.hosts import (
    HOSTS,
    Host,
    Place,
    home,
    hooks_source,
    host_named,
    place_of,
    worktrees,
)
from ace_hitl.install.installer import Installer
from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.upkeep import AgentSetup, HookStatus
from ace_hitl.settings import loading
from ace_hitl.system.privileges import acting_as
from ace_hitl.system.worktrees import Checkout
from ace_hitl.workspace.workspace import Workspace

# A host's timer holds 2**31 milliseconds, and fires at once beyond that.
_LONGEST_TIMEOUT_S = 24 * 86400


class Setup:
    """Hooks alone go to this worktree; the whole set-up goes to all of them."""

    def __init__(self, workspace: Workspace, names: Iterable[str], *, user: bool, hooks_only: bool):
        self._workspace, checkout = workspace, workspace.checkout
        self._hosts = [host_named(name) for name in dict.fromkeys(names)]
        if not self._hosts:
            raise InvalidInputError("Name an agent: claude, codex or gemini.")
        self._hooks_only, self._changes, self._here = hooks_only, Changes(), checkout.top
        if user:
            self._main, self._places = home(), [home()]
            return
        if checkout.top == home().top:
            raise InvalidInputError(
                "This is your home folder, whose settings hold for every project. "
                "Add --user for that, or change to a project."
            )
        self._main, self._places = place_of(checkout.main()), worktrees(checkout)
        if hooks_only:
            here = [place for place in self._places if place.top == checkout.top]
            sources = [hooks_source(host, place) for host in self._hosts for place in here]
            self._places = list(dict.fromkeys(sources + here))
        if not self._places:
            raise InvalidInputError("This repository is bare. Run this in one of its worktrees.")

    def _installers(self, host: Host) -> list[Installer]:
        return [Installer(self._changes, place, host) for place in self._places]

    def install(
        self, approvals: bool | None, timeout: float | None, skills: bool, force: bool
    ) -> AgentSetup:
        if timeout is not None and not approvals:
            raise InvalidInputError("--timeout goes with --approvals.")
        if not (timeout or 0) <= _LONGEST_TIMEOUT_S:
            raise InvalidInputError("--timeout may be 24d at most.")
        asked = Approvals(timeout if timeout and timeout > 0 else None) if approvals else None
        if not self._hooks_only:
            self._set_provider()
        notes = list(advice.about_the_program(server=not self._hooks_only))
        for host in self._hosts:
            installers = self._installers(host)
            for each in installers:
                each.add_hooks(_approvals_for(each, installers) if approvals is None else asked)
                if not self._hooks_only:
                    notes += advice.about_replacing(each)
                    each.add_server()
                    each.add_skills(optional=skills, force=force)
            notes += advice.about_the_host(installers[0])
        if any(file.kept for file in self._changes.reported()):
            notes.append("A kept file differs from ours. To replace it, add --force.")
        if self._hooks_only or not approvals:
            return self._finish(notes, undone=False)
        policy = FirstPolicy(self._workspace, self._changes, self._main)
        notes += policy.add()
        return self._finish(notes, undone=False)._replace(offers=policy.made())

    def uninstall(self) -> AgentSetup:
        installers = [each for host in self._hosts for each in self._installers(host)]
        notes: list[str] = []
        for each in installers:
            each.remove_hooks()
            if not self._hooks_only:
                notes += advice.about_keeping(each)
                each.remove_server()
        if not self._hooks_only:
            for each in installers:
                each.remove_skills()
            self._unset_provider()
        kept = any(file.kept for file in self._changes.reported())
        notes += ["A kept file differs from ours. Delete it if you have no use for it."] * kept
        if self._hooks_only or self._is_any_set_up():
            return self._finish(notes, undone=True)
        policy = FirstPolicy(self._workspace, self._changes, self._main)
        notes += policy.remove()
        setup = self._finish(notes, undone=True)
        policy.made()
        return setup

    def _is_any_set_up(self) -> bool:
        every = (Installer(self._changes, place, host) for place in self._places for host in HOSTS)
        return any(each.is_set_up() for each in every)

    def _settings(self) -> File:
        with acting_as(self._main.owner):
            return self._changes.report(self._main, loading.file_in(self._main.top))

    def _set_provider(self) -> None:
        file = self._settings()
        with acting_as(self._main.owner):
            file.new = project.with_provider(file.path, for_agents=True) or file.new

    def _unset_provider(self) -> None:
        file = self._settings()
        if file.new and not self._is_any_set_up():
            rest = project.without_provider(file.new)
            file.new = rest if rest or file.is_link else None

    def _keep_committed(self, first: Place, linked: list[Place]) -> list[Place]:
        """With nothing to undo in the main checkout, it is this worktree that is meant."""
        is_done = all(file.new == file.old for file in self._changes.reported(first))
        others = (place for place in linked if not (is_done and place.top == self._here))
        return [place for place in others if copies.keep_committed(self._changes, place)]

    def _finish(self, notes: list[str], *, undone: bool) -> AgentSetup:
        first, *linked = self._places
        copies.hide(self._changes, first, linked)
        if undone and not self._hooks_only:
            notes += advice.about_committed(self._keep_committed(first, linked))
        self._changes.make()
        marks = copies.uncommitted(self._changes, first)
        left_out = (copies.IGNORED, copies.UNTRACKED) if undone else (copies.IGNORED,)
        commit = [f"{first.top}/{name}" for name, mark in marks.items() if mark not in left_out]
        if not undone:
            notes += advice.about_ignored(marks)
        notes += advice.about_copies(self._changes, linked, undone=undone)
        return AgentSetup(self._changes.steps(), first.top, sorted(commit), notes)


def _approvals_for(installer: Installer, installers: list[Installer]) -> Approvals | None:
    """As they are, or in a place with no hooks yet, as in the first place that has some."""
    with_hooks = (each for each in (installer, *installers) if each.hooks() != "not-installed")
    return next(with_hooks, installer).approvals()


def hook_status(checkout: Checkout, name: str, *, user: bool) -> HookStatus:
    place = home() if user else place_of(checkout)
    return status_in(Changes(), place, host_named(name))


def status_in(changes: Changes, place: Place, host: Host) -> HookStatus:
    own = Installer(changes, place, host)
    # Without a folder of its own in the worktree, the host does not look in the main checkout.
    looks = os.path.isdir(os.path.dirname(own.files.hooks))
    source = Installer(changes, hooks_source(host, place), host) if looks else own
    approvals = source.approvals()
    timeout = approvals.timeout if approvals is not None else None
    return HookStatus(host.name, source.hooks(), source.files.hooks, approvals is not None, timeout)
