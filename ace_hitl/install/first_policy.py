"""The policy that `init --approvals` writes where there is none, and that undoing takes away."""

from collections.abc import Iterator

from ace_hitl.install import project
from ace_hitl.install.changes import Changes, File
from ace_hitl.install.document import BadSettingsError
from ace_hitl.install.hosts import Place
from ace_hitl.policy import files, starting
from ace_hitl.policy.document import Document
from ace_hitl.workspace.workspace import Workspace

_MARK = "# Written by ace-hitl init --approvals"
_TEXT = f"{_MARK}\n{starting.FIRST_POLICY}"


class FirstPolicy:
    """It is one of the `changes`. `place` is the main checkout, or the user's home."""

    def __init__(self, workspace: Workspace, changes: Changes, place: Place):
        self._workspace, self._changes, self._place = workspace, changes, place
        self._is_users = not place.checkout
        self._folder = files.folder_for(workspace.checkout, user=self._is_users)
        self._file: File | None = None

    def add(self) -> Iterator[str]:
        """Gives what to tell the user."""
        workspace, found = self._workspace, files.Files(self._workspace.checkout)
        if not workspace.has_own_files:
            yield "Policy is the server's. An admin can start it: ace-hitl policy init"
        elif found.users or (found.projects and not self._is_users):
            return
        elif self._is_users and files.is_agent(workspace):
            yield "With no policy, everything asks. The operator starts one: ace-hitl policy init"
        else:
            self._file = self._changes.report(self._place, files.file_to_write(self._folder))
            self._file.new = _TEXT
            yield (
                "The new policy lets agents read and edit in a worktree without asking, and "
                "denies the usual credential files. See it: ace-hitl policy show"
            )

    def remove(self) -> Iterator[str]:
        """An agent's session must not be rid of the deny rules in this way."""
        try:
            file = self._changes.file(self._place, files.file_to_write(self._folder))
        except BadSettingsError:
            return  # It is not as we wrote it, and must not keep the hooks in place.
        if not (file.new and _MARK in file.new):
            return
        if project.is_same(file.new, _TEXT) and not (
            file.is_link or files.is_agent(self._workspace)
        ):
            self._file, file.new, file.reported = file, None, True
        else:
            yield f"The policy stays in {file.path}. Delete it if you have no use for its rules."

    def made(self) -> tuple[str, ...]:
        """Once the changes are. Gives the offers of the project's tasks."""
        if not (file := self._file):
            return ()
        if file.new is None:
            files.forget(self._workspace, Document(_TEXT, file.path).rules)
            return ()
        starting.take_effect(self._workspace, file.path, needs_trust=not self._is_users)
        return () if self._is_users else starting.task_offers(self._workspace)
