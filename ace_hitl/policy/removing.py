"""`policy remove`: takes a rule back wherever it stands."""

from datetime import UTC, datetime, timedelta
from functools import partial
from posixpath import normpath
from typing import Any

from ace_hitl.model.errors import AmbiguousError, InvalidInputError, NotFoundError
from ace_hitl.model.rules import PolicyChange, Rule, names, rule_from
from ace_hitl.model.text import clean_text
from ace_hitl.model.verdicts import POLICY
from ace_hitl.policy import editing, files, projects, session_rules
from ace_hitl.policy.allowing import Target
from ace_hitl.policy.audit import record
from ace_hitl.policy.document import Document
from ace_hitl.workspace.verbs import verb
from ace_hitl.workspace.workspace import Workspace


def remove(workspace: Workspace, text: str, *, user: bool, session: str | None) -> PolicyChange:
    # A server cannot see the variables of its client's host.
    return _removed(workspace, text, user, session, files.is_agent(workspace))


@verb("policy.remove", "admin", writes=True)
def _removed(
    workspace: Workspace, text: str, user: bool, session: str | None, by_agent: bool
) -> PolicyChange:
    if user and session is not None:
        raise InvalidInputError("Give the user's file or a session, and not both.")
    if earlier := _done_before(workspace):
        return earlier
    home = editing.folder_to_change(workspace, workspace.checkout, user=user)
    found = files.Files(workspace.checkout)
    documents = [] if session is not None else _documents(workspace, found, user=user)
    has_sessions = workspace.home.has_files and not user
    of_sessions = session_rules.read(found.project, session) if has_sessions else []
    standing = [rule for document in documents for rule in document.rules]
    standing += [each.rule for each in of_sessions]
    unwanted = _named(workspace, text, standing, documents)
    is_denial = any(rule.decision == "deny" for rule in unwanted)
    if is_denial and (by_agent or files.is_agent(workspace)):
        raise files.refusal_to_agent(workspace, "remove a deny rule")
    gone: list[Rule] = []
    for document in documents:
        if any(rule.bare in unwanted for rule in document.rules):
            folder = document.path.rpartition("/.ace/hitl/")[0] or home
            gone += editing.rewrite(workspace, folder, partial(_without, unwanted), document.path)
    if any(each.rule.bare in unwanted for each in of_sessions):
        with session_rules.changing(found.project) as kept:
            ended = [e for e in kept if e.rule.bare in unwanted and session in (None, e.session)]
            kept[:] = [each for each in kept if each not in ended]
        gone += dict.fromkeys(each.rule for each in ended)
    if not gone:
        raise NotFoundError(f"The rule '{text}' was removed meanwhile.")
    if workspace.home.has_files:
        files.forget(workspace, unwanted)
    file = ", ".join(dict.fromkeys(str(rule.file) for rule in gone))
    details = {"decision": gone[0].decision, "operation": workspace.caller.operation}
    record(workspace, "removed", POLICY, rule=names(unwanted), file=file, **details)
    cautions = _copies(workspace, unwanted) if is_denial and workspace.home.has_files else ()
    return PolicyChange(str(gone[0].file), (), removed=tuple(gone), cautions=cautions)


def _done_before(workspace: Workspace) -> PolicyChange | None:
    """A client whose reply was lost sends its request again."""
    if not (operation := workspace.caller.operation):
        return None
    since = datetime.now(UTC) - timedelta(hours=1)
    for step in workspace.stores.steps_back(since, ("hitl.policy.removed",)):
        if (said := step.details).get("operation") == operation:
            decision: Any = said["decision"]
            rule = rule_from(str(said["rule"]))._replace(decision=decision, file=str(said["file"]))
            return PolicyChange(str(rule.file), (), removed=(rule,))
    return None


def _documents(workspace: Workspace, found: files.Files, *, user: bool) -> list[Document]:
    """A server's own user is not its caller."""
    if not workspace.home.has_files:
        return [Document(projects.read(workspace) or "", projects.name_of(workspace))]
    users = found.users if workspace.is_here(workspace.place) else []
    return users if user else [*found.projects, *users]


def _named(
    workspace: Workspace, text: str, standing: list[Rule], documents: list[Document]
) -> set[Rule]:
    first, _, rest = (text := clean_text(text, "rule")).partition(" ")
    decision = first if first in ("allow", "deny") and rest else None
    typed = rule_from(rest if decision else text)
    spellings = {
        _likeness(typed),
        _likeness(Target(workspace.home, workspace.place).portable(typed)),
    }
    named = {
        rule.bare
        for rule in standing
        if _likeness(rule) in spellings and decision in (None, rule.decision)
    }
    if len({rule.decision for rule in named}) > 1:
        raise AmbiguousError(
            f"'{text}' is both allowed and denied. Name one: 'allow {text}' or 'deny {text}'"
        )
    if named:
        return named
    if faults := [fault for document in documents for fault in document.faults]:
        raise InvalidInputError(
            f"{faults[0]}\nFix that first. Nothing was removed.", code="invalid_settings"
        )
    from difflib import get_close_matches

    texts = dict.fromkeys(rule.as_text for rule in standing)
    close = get_close_matches(typed.as_text[:200], texts, n=1, cutoff=0.5)
    hint = f" Did you mean '{close[0]}'?" if close else ""
    raise NotFoundError(f"There is no such rule: '{text}'.{hint} List them: ace-hitl policy show")


def _likeness(rule: Rule) -> tuple[str, str, str | None]:
    """Spellings that differ only in spaces between words, or in a leading `./`, are one rule."""
    if rule.kind in ("read", "write"):
        return rule.kind, rule.text if rule.text.startswith("./~") else normpath(rule.text), None
    is_quoted = set(rule.text) & set("'\"\\\n")
    return rule.kind, rule.text if is_quoted else " ".join(rule.text.split()), rule.exact_in


def _without(unwanted: set[Rule], old: str | None, path: str) -> tuple[str | None, list[Rule]]:
    return (None, []) if old is None else editing.without(old, path, unwanted)


def _copies(workspace: Workspace, rules: set[Rule]) -> tuple[str, ...]:
    paths = {
        document.path
        for checkout in workspace.checkout.all()
        for document in files.Files(checkout).others
        if any(rule.bare in rules for rule in document.rules)
    }
    return tuple(
        f"It still holds where {path} does, until you merge there." for path in sorted(paths)
    )
