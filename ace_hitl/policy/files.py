"""Where policy lives: the project, the user's home, and a team's database.

It is read anew for each decision. A client has its server's. A deny rule holds wherever it stands.
What loosens a project's policy counts only once the user has trusted it: an allow rule, a higher
`max_risk`, and the removal of a limit that was there when the user agreed.
"""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from functools import cached_property

from ace_hitl.model.errors import BrokenFileError, HitlError, NotPermittedError
from ace_hitl.model.rules import Rule, RuleSet
from ace_hitl.policy import projects, session_rules
from ace_hitl.policy.document import Document
from ace_hitl.settings import loading, trust_store
from ace_hitl.store.files import disk
from ace_hitl.system.privileges import acting_as, owner_to_become
from ace_hitl.system.worktrees import Checkout, ancestors
from ace_hitl.workspace.verbs import on_client, verb
from ace_hitl.workspace.workspace import Workspace

_MOST_STASHES = 3
HIGH_RISK, _LOW_RISK = (trust_store.item("max_risk", risk) for risk in ("high", "low"))
# Hosts that may name no session to a command.
_HOST_VARIABLES = ("CLAUDECODE", "CODEX_THREAD_ID", "GEMINI_CLI", "ACE_HITL_MANAGED")
# The other faces serve people who are elsewhere, whoever started them.
_TERMINAL_FACES = ("cli", "api", "prompt", "inbox")


def folder_for(checkout: Checkout, *, user: bool) -> str:
    return os.path.expanduser("~") if user else checkout.governing().top


def as_owner_of(folder: str) -> AbstractContextManager[None]:
    return acting_as(owner_to_become(folder, folder))


def files_in(folder: str) -> list[str]:
    paths = (f"{folder}/.ace/hitl/policy.{ending}" for ending in ("yml", "yaml"))
    return [path for path in paths if _may_exist(path)]


def file_to_write(folder: str) -> str:
    return next(iter(files_in(folder)), f"{folder}/.ace/hitl/policy.yml")


def _may_exist(path: str) -> bool:
    """A file in a folder that is closed to us may hold deny rules, so it is not a missing one."""
    try:
        os.lstat(path)
    except OSError as error:
        return not isinstance(error, FileNotFoundError | NotADirectoryError)
    return True


def read(path: str, encoding: str = "utf-8-sig") -> str:
    try:
        return disk.read_text(os.path.realpath(path), encoding=encoding)[0]
    except OSError as error:
        raise BrokenFileError(f"cannot be read: {error.strerror}", path=path) from None


def item_of(rule: Rule) -> str:
    return trust_store.item(rule.decision, rule.kind, rule.text, rule.exact_in)


def is_limit(item: str) -> bool:
    return item == _LOW_RISK or item.startswith('["deny"')


def is_agent(workspace: Workspace) -> bool:
    is_own_process = not workspace.caller.origin and workspace.caller.face in _TERMINAL_FACES
    return bool(workspace.caller.session) or (
        is_own_process and any(map(os.getenv, _HOST_VARIABLES))
    )


def require_person(workspace: Workspace, deed: str, command: str | None = None) -> None:
    if is_agent(workspace):
        raise refusal_to_agent(workspace, deed, command)


def refusal_to_agent(
    workspace: Workspace, deed: str, command: str | None = None
) -> NotPermittedError:
    what = f"run `{command}`" if command else "do that"
    origin = workspace.caller.origin
    return NotPermittedError(
        f"An agent's session cannot {deed}. Ask the operator to {what} in "
        f"{origin.directory if origin else workspace.directory}, from a terminal of their own.",
        code="agent_session",
    )


class Files:
    """The policy files that hold in one worktree: the `users`, the `projects`, and the `others`,
    which can only deny. Those are its own, and those of the repositories around it."""

    def __init__(self, checkout: Checkout):
        home, main = os.path.expanduser("~"), checkout.governing()
        self._checkout, self.project = checkout, main.top
        seen = {os.path.realpath(home)}

        def documents(*folders: str) -> list[Document]:
            new = [folder for folder in dict.fromkeys(folders) if folder not in seen]
            seen.update(new)
            return [document for folder in new for document in _documents_in(folder)]

        self.users = _documents_in(home)
        self.projects = documents(main.top)
        # Then each worktree's file is the project's.
        has_no_checkout = main.top == main.common or checkout.is_of_bare_repository
        if checkout.common == main.common and checkout.linked and has_no_checkout:
            self.projects += documents(checkout.top)
        around = (folder for folder in ancestors(checkout.top) if os.path.lexists(f"{folder}/.git"))
        texts = {document.text for document in (*self.users, *self.projects)} - {None}
        self.nearer = documents(checkout.top, *around)
        # A committed policy lies in every worktree, and only a copy that differs says anything.
        self.others = [document for document in self.nearer if document.text not in texts]
        self.trusted = trust_store.read(self.project)

    @property
    def paths(self) -> list[str]:
        return [document.path for document in (*self.projects, *self.others, *self.users)]

    def is_trusted(self, rule: Rule) -> bool:
        return item_of(rule) in self.trusted

    def allowing(self) -> list[Rule]:
        """The project's rules that need trust, had or not."""
        own = {item_of(rule) for rule in _rules(self.users, "allow")}
        return [rule for rule in _rules(self.projects, "allow") if item_of(rule) not in own]

    def raising(self) -> Document | None:
        return next((each for each in self.projects if each.max_risk == "high"), None)

    def grants(self) -> trust_store.Trusted:
        items = {item_of(rule): str(rule.file) for rule in self.allowing()}
        return items | ({HIGH_RISK: raising.path} if (raising := self.raising()) else {})

    def limits(self) -> trust_store.Trusted:
        items = {item_of(rule): str(rule.file) for rule in _rules(self.projects, "deny")}
        lowering = [document.path for document in self.projects if document.max_risk == "low"]
        return items | ({_LOW_RISK: lowering[0]} if lowering else {})

    def removed(self) -> list[Rule]:
        """The deny rules that the user's trust has, and no file."""
        there = {*self.limits(), *map(item_of, _rules(self.users, "deny")), _LOW_RISK}
        gone = (item for item in self.trusted if is_limit(item) and item not in there)
        return [Rule(*json.loads(item))._replace(file=self.trusted[item]) for item in gone]

    def removed_risk_limit(self) -> str | None:
        """The file that had `max_risk: low`."""
        return None if _LOW_RISK in self.limits() else self.trusted.get(_LOW_RISK)

    def record_tightening(self) -> None:
        """That needs no trust, but to undo it does."""
        if any(self._tightening()):
            with suppress(HitlError), trust_store.changing(self.project) as trusted:
                # A person may have added a rule since the files were read, and trusted it.
                added, gone = Files(self._checkout)._tightening()
                trusted |= added
                for item in gone:
                    trusted.pop(item, None)

    def _tightening(self) -> tuple[trust_store.Trusted, list[str]]:
        """New limits, and grants that are gone. A broken file hides rules, and costs no trust."""
        if any(document.faults for document in self.projects):
            return {}, []
        added = {item: file for item, file in self.limits().items() if item not in self.trusted}
        there = {*map(item_of, _rules(self.projects, "allow")), self.raising() and HIGH_RISK}
        # Where there is no main checkout, another worktree's file may still have a rule.
        own = {*(document.path for document in self.projects), file_to_write(self.project)}
        gone = [
            item
            for item, file in self.trusted.items()
            if not (is_limit(item) or item in there)
            and (file in own or loading.has_dropped(file, item))
        ]
        return added, [item for item in gone if item not in self._stashed]

    @cached_property
    def _stashed(self) -> set[str]:
        """The grants in the newest stashes, which `git stash pop` must bring back trusted."""
        from ace_hitl.system import git

        sides = [f"stash@{{{n}}}{side}" for n in range(_MOST_STASHES) for side in ("", "^3")]
        path = os.path.relpath(file_to_write(self.project), self.project)
        documents = []
        with suppress(HitlError, OSError):
            count = len(git.output(self.project, "stash", "list", "--format=%H").split())
            for side in sides[: 2 * count]:
                text = git.run(("cat-file", "blob", f"{side}:{path}"), self.project).stdout
                documents.append(Document(text.decode("utf-8-sig", "replace"), path))
        raising = {HIGH_RISK for document in documents if document.max_risk == "high"}
        return {*map(item_of, _rules(documents, "allow")), *raising}


def _documents_in(folder: str) -> list[Document]:
    found = []
    with as_owner_of(folder):
        for path in files_in(folder):
            try:
                found.append(Document(read(path), path))
            except BrokenFileError as error:
                found.append(Document.unread(path, str(error)))
    return found


def _rules(documents: Iterable[Document], decision: str) -> Iterator[Rule]:
    return (rule for each in documents for rule in each.rules if rule.decision == decision)


@verb("policy.rules", "agent")
def load(workspace: Workspace) -> RuleSet:
    return load_for(workspace, workspace.checkout)


def load_for(workspace: Workspace, checkout: Checkout) -> RuleSet:
    files, text = Files(checkout), projects.read(workspace)
    files.record_tightening()
    teams = [] if text is None else [Document(text, projects.name_of(workspace))]
    documents = [*files.projects, *files.others, *files.users, *teams]
    untrusted = [rule for rule in files.allowing() if not files.is_trusted(rule)]
    left_out = {*untrusted, *_rules(files.others, "allow")}
    _warn_of_own_allow_rules(workspace, checkout, files)

    risks = {document.max_risk for document in (*files.users, *teams)}
    risks |= {each.max_risk for each in (*files.projects, *files.others) if each.max_risk == "low"}
    risks_if_trusted = risks | {"high" if files.raising() else None}
    risks |= {"high" if files.raising() and HIGH_RISK in files.trusted else None}
    risks |= {"low" if files.removed_risk_limit() else None}
    max_risk, if_trusted = (
        "high" if each - {None} == {"high"} else "low" for each in (risks, risks_if_trusted)
    )
    rules = [rule for each in documents for rule in each.rules if rule not in left_out]
    session = workspace.caller.session
    of_sessions = session_rules.read(files.project, session) if workspace.home.has_files else []
    return RuleSet(
        rules=(*rules, *(each.rule for each in of_sessions if session)),
        max_risk=max_risk,
        files=tuple(document.path for document in documents),
        faults=tuple(fault for document in documents for fault in document.faults),
        ignored=tuple(document.path for document in files.nearer),
        untrusted=(*untrusted, *files.removed()),
        untrusted_max_risk=if_trusted if if_trusted != max_risk else None,
        of_sessions=tuple(of_sessions),
    )


def _show_servers(workspace: Workspace) -> RuleSet:
    folders = (
        workspace.checkout.top,
        *(folder_for(workspace.checkout, user=u) for u in (False, True)),
    )
    own = tuple(path for folder in dict.fromkeys(folders) for path in files_in(folder))
    return load(workspace)._replace(ignored=own)


@on_client(_show_servers)
def show(workspace: Workspace) -> RuleSet:
    return load(workspace)


def _warn_of_own_allow_rules(workspace: Workspace, checkout: Checkout, files: Files) -> None:
    known = {item_of(rule) for rule in _rules((*files.projects, *files.users), "allow")}
    for rule in _rules(files.others, "allow"):
        if item_of(rule) not in known and rule.file in files_in(checkout.top):
            workspace.warn(
                f"{rule.file}: allow rules are ignored in a linked worktree or submodule. Put them "
                f"in {file_to_write(files.project)}"
            )
            return


def trust_own(
    workspace: Workspace, checkout: Checkout, rules: Iterable[Rule], max_risk: str | None
) -> None:
    """Of what a command of ours has put in the project's file: just that, and only for a person."""
    items = {item_of(rule): str(rule.file) for rule in rules if rule.decision == "allow"}
    files = Files(checkout)
    items |= {HIGH_RISK: file_to_write(files.project)} if max_risk == "high" else {}
    if not files.projects:  # The project is the home folder.
        return
    if not is_agent(workspace):
        with trust_store.changing(files.project) as trusted:
            trusted |= files.limits() | items
    elif items.keys() - files.trusted:
        workspace.warn(
            "This is an agent's session, so what it allows counts only once the operator has "
            "agreed: ace-hitl trust"
        )


def forget(workspace: Workspace, rules: Iterable[Rule]) -> None:
    """Of rules that a command of ours has taken out: a deny rule's removal is then agreed to, and
    an allow rule needs trust if it comes back."""
    files = Files(workspace.checkout)
    there = {item_of(rule) for document in files.projects for rule in document.rules}
    if items := {*map(item_of, rules)}.intersection(files.trusted) - there:
        with trust_store.changing(files.project) as trusted:
            for item in items:
                trusted.pop(item, None)
