"""`policy allow`: adds the rules that a person names, if each can take effect."""

import os
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import groupby, pairwise

from ace_hitl.model.errors import InvalidInputError, UnsupportedOperationError
from ace_hitl.model.masking import masked
from ace_hitl.model.plain import several
from ace_hitl.model.rules import (
    SESSION_HOURS,
    PolicyChange,
    Rule,
    RuleSet,
    SessionRule,
    command_to_allow,
    in_quotes,
    is_outside,
    names,
    rule_from,
)
from ace_hitl.model.text import clean_text
from ace_hitl.model.values import REDACTED, Action
from ace_hitl.model.verdicts import POLICY
from ace_hitl.policy import editing, files, session_rules
from ace_hitl.policy.audit import record
from ace_hitl.policy.cautions import cautions
from ace_hitl.policy.document import valid
from ace_hitl.policy.judge.actions import judge
from ace_hitl.policy.judge.places import Place, SeenPlace, named_place
from ace_hitl.policy.matching import WORKTREE
from ace_hitl.policy.programs.table import behaviour_of
from ace_hitl.system.worktrees import Checkout
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.verbs import verb
from ace_hitl.workspace.workspace import Workspace

_MOST_RULES, _LONGEST_RULE = 100, 10_000
_SHELL_TOOLS = ("Bash", "run_shell_command")


def allow(
    workspace: Workspace,
    text: str | Sequence[str],
    *,
    user: bool,
    session: str | None,
    ref: str | None,
) -> PolicyChange:
    texts = several(text)
    _require_person(workspace, texts)  # A server cannot see the variables of its client's host.
    if workspace.caller.face == "cli":
        _refuse_lost_quotes(texts, user, session)
    return _allowed(workspace, texts, user, session, ref)


def _refuse_lost_quotes(texts: tuple[str, ...], user: bool, session: str | None) -> None:
    """`policy allow git status` must not allow `git`. Offers, as `pytest mypy`, do pass."""
    import shlex

    meant: list[str] = []
    has_lost = False
    for are_words, run in groupby(texts, lambda t: t.split() == [t] == [rule_from(t).text]):
        words = tuple(run)
        if are_words and any(map(_is_one_command, pairwise(words))):
            has_lost = True
            meant.append(in_quotes(words))
        else:
            meant += (shlex.quote(masked(word, is_command=True)) for word in words)
    if has_lost:
        meant += ["--user"] * user + (["--for-session", shlex.quote(session)] if session else [])
        raise InvalidInputError(
            "Nothing was added. If each word is a rule, write command: before each. For one "
            f"command, put its words in quotes:\n  ace-hitl policy allow {' '.join(meant)}"
        )


def _is_one_command(pair: tuple[str, str]) -> bool:
    return behaviour_of(pair).rule == pair or any(behaviour_of([w]).rule != (w,) for w in pair)


def _require_person(workspace: Workspace, texts: tuple[str, ...]) -> None:
    command = masked(command_to_allow(texts), is_command=True)
    files.require_person(workspace, "add allow rules", command)


@verb("policy.allow", "admin", writes=True)
def _allowed(
    workspace: Workspace, texts: tuple[str, ...], user: bool, session: str | None, ref: str | None
) -> PolicyChange:
    if not 0 < len(texts) <= _MOST_RULES or max(map(len, texts)) > _LONGEST_RULE:
        raise InvalidInputError(
            f"Name 1 to {_MOST_RULES} rules, of at most {_LONGEST_RULE} characters each."
        )
    _require_person(workspace, texts)
    if user and session is not None:
        raise InvalidInputError("A rule holds for one session or everywhere. Give only one.")
    handle, worktree, about = workspace.home, workspace.place, POLICY
    if ref is not None:
        with workspace.open_event(ref, None) as (handle, lifecycle, about):
            worktree = lifecycle.get(workspace.call(), about).worktree or ""
    target = Target(handle, worktree, user=user)
    try:
        rules = list(dict.fromkeys(target.fitted(written(text)) for text in texts))
    except InvalidInputError as error:
        raise InvalidInputError(f"Nothing was added: {str(error).rstrip('.')}.") from None
    if session is None:
        change = editing.add(workspace, rules, user=user, checkout=target.checkout)
    else:
        change = _add_for_session(workspace, target.checkout, rules, session)
    if change.added:
        details = {"rule": names(change.added), "file": change.file, "for_session": session}
        record(workspace, "saved", about, **details)
    return change._replace(cautions=cautions(rules))


def written(text: str) -> Rule:
    """The rule that a person typed."""
    rule = rule_from(clean_text(text, "rule") and text)
    if not rule.text:
        raise InvalidInputError("a rule is blank")
    if has_credential(rule):
        raise InvalidInputError(
            "a rule would put a credential in a policy file. Name only the words before it"
        )
    if rule.text == text.strip() and (label := re.match(r"([A-Za-z]+)(:|\()", rule.text)):
        raise InvalidInputError(
            f"'{label[1]}' is no kind of rule. Write a command's first words, or exact:LINE, "
            "read:GLOB, write:GLOB, tool:NAME or preset:NAME"
        )
    return rule


def has_credential(rule: Rule) -> bool:
    return REDACTED in masked(rule.text, is_command=rule.kind == "command")


class Target:
    """The repository that gets a rule, seen from one of its worktrees. With `user`, all get it."""

    def __init__(self, handle: StoreHandle, worktree: str, *, user: bool = False):
        self._is_for_all = user
        workspace, self.checkout = handle.workspace, handle.checkout
        self._home: str | None = None
        self._place: Place
        if workspace.is_here(worktree):
            self._place, self._home = SeenPlace(handle), os.path.expanduser("~").rstrip("/")
            tops = {each.top for each in (*self.checkout.all(), *self.checkout.governing().all())}
        else:
            self._place = named_place(worktree)
            tops = {self._place.top}
        # One worktree may lie in another.
        self._tops = sorted(tops - {"/"}, key=len, reverse=True)
        self._denials = tuple(
            rule
            for rule in files.load_for(workspace, self.checkout).rules
            if rule.decision == "deny"
        )

    def fitted(self, rule: Rule) -> Rule:
        given, rule = rule, valid(self.portable(rule))
        if self._is_for_all and is_outside(given) and not is_outside(rule):
            raise InvalidInputError(
                f"the rule '{given.as_text}' lies in this repository, and as '{rule.as_text}' it "
                "would hold in every other too. Add it without --user"
            )
        if rule.kind == "command" and (top := self._top_in(rule.text)):
            way = f", or start it with {WORKTREE}" if rule.exact_in else ""
            raise InvalidInputError(
                f"the rule '{rule.text}' has the path of one worktree, {top}, so it would hold in "
                f"no other. Write that path from the worktree's top{way}"
            )
        if reason := self._futility(rule):
            raise InvalidInputError(f"the rule '{rule.as_text}' could never take effect. {reason}")
        return rule

    def portable(self, rule: Rule) -> Rule:
        """With its path from the worktree's top, or else from the home folder, if it can be."""
        if not is_outside(rule) or ".." in rule.text.split("/"):
            return rule
        path = rule.text
        if self._home is not None and re.match(r"~(/|$)", path):
            path = self._home + path[1:]
        for spelling in (path, os.path.realpath(path)) if self._home is not None else (path,):
            if top := next((t for t in self._tops if f"{spelling}/".startswith(f"{t}/")), None):
                below = spelling[len(top) :].lstrip("/") or "**"
                return rule._replace(text=f"./{below}" if below[0] in "~!" else below)
        if self._home and f"{path}/".startswith(f"{self._home}/"):
            return rule._replace(text=f"~{path.removeprefix(self._home)}")
        return rule

    def _top_in(self, line: str) -> str | None:
        if self._home:
            line = re.sub(r"(~|\$HOME|\$\{HOME\})\"?(?=/)", lambda _: str(self._home), line)
        named = (t for t in self._tops if re.search(rf"(?<![\w./]){re.escape(t)}(?![\w.-])", line))
        return next(named, None)

    def _futility(self, rule: Rule) -> str | None:
        """The rule is tried on the plainest actions that it names."""
        if rule.kind == "tool" and rule.text in _SHELL_TOOLS:
            return "A command line always needs rules for its commands"
        policy = RuleSet((*self._denials, rule))
        verdicts = [judge(policy, self._place, action) for action in self._samples(rule)]
        # A prefix alone may be no whole command, and a server cannot tell where `~` leads.
        is_partial = (rule.kind == "command" and not rule.exact_in) or (
            self._home is None and is_outside(rule)
        )
        hopeless = ("deny",) if is_partial else ("deny", "ask")
        is_futile = verdicts and all(verdict.decision in hopeless for verdict in verdicts)
        return verdicts[0].reason if is_futile else None

    def _samples(self, rule: Rule) -> list[Action]:
        top, name = self._place.top, re.sub(r"\*+|\?", "x", rule.text)
        if rule.kind == "command":
            line = rule.text.replace(WORKTREE, top)
            return [Action(line, cwd=os.path.normpath(f"{top}/{rule.exact_in or '.'}"))]
        if rule.kind == "tool":
            return [Action(tool=name)]
        paths = [(name,), (f"{name}/x",)] if rule.kind != "preset" else []
        return [Action(reads=p) if rule.kind == "read" else Action(writes=p) for p in paths]


def _add_for_session(
    workspace: Workspace, checkout: Checkout, rules: list[Rule], session: str
) -> PolicyChange:
    if not workspace.home.has_files:
        raise UnsupportedOperationError(
            "A team server keeps no rules for one session. Allow it for the whole project, or "
            "approve it each time."
        )
    if not (session := clean_text(session, "session")):
        raise InvalidInputError("Name the session. List them: ace-hitl session list")
    project, until = checkout.governing().top, datetime.now(UTC) + timedelta(hours=SESSION_HOURS)
    with session_rules.changing(project) as kept:
        had = {each.rule.bare for each in kept if each.session == session}
        kept[:] = [e for e in kept if e.session != session or e.rule.bare not in rules]
        kept += [SessionRule(session, rule, until) for rule in rules]
    path = session_rules.path_of(project)
    added, present = (
        tuple(rule._replace(file=path) for rule in rules if (rule in had) == is_old)
        for is_old in (False, True)
    )
    return PolicyChange(path, added, present, until=until)
