"""`Hitl.policy`: the rules that answer before a person is asked."""

import os
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from ace_hitl.model.rules import PolicyChange, RuleSet, Suggestion
from ace_hitl.model.values import Action
from ace_hitl.model.verdicts import AlwaysAllowed, Verdict
from ace_hitl.policy import files
from ace_hitl.policy.deciding import decide, resolved_action
from ace_hitl.workspace.verbs import verb
from ace_hitl.workspace.workspace import Workspace

if TYPE_CHECKING:
    from ace_hitl.model.statistics import AskingDay, Decisions


class Policy:
    def __init__(self, workspace: Workspace):
        self._workspace = workspace

    def check(self, action: Action | str) -> Verdict:
        """A text is a command line. This asks nobody."""
        action = Action(action) if isinstance(action, str) else action
        return decide(self._workspace, resolved_action(self._workspace, action))

    def show(self) -> RuleSet:
        return files.show(self._workspace)

    def init(self, *, user: bool = False) -> PolicyChange:
        """Write a first policy, with presets and deny rules for credentials. One that is there
        stays as it is, and its rules come back as `present`. `offers` are for `allow`."""
        from ace_hitl.policy.starting import start

        return start(self._workspace, user=user)

    def allow(
        self,
        text: str | Sequence[str],
        *,
        user: bool = False,
        session: str | None = None,
        ref: str | None = None,
    ) -> PolicyChange:
        """Add allow rules, such as a verdict's `offers`: all of them, or none.

        They hold in this repository, or in the one where the event `ref` was asked. With `user`
        they hold everywhere, and with `session` only for that agent's session, for a day. An
        agent's session is refused. On a server this needs an admin's token.
        """
        from ace_hitl.policy.allowing import allow

        return allow(self._workspace, text, user=user, session=self._whole_id(session), ref=ref)

    def approve_always(
        self,
        ref: str,
        rules: str | Sequence[str],
        reach: str,
        *,
        expect: str | None = None,
        note: str = "",
        scope: str | None = None,
    ) -> AlwaysAllowed:
        """Approve an action, and from now on allow its like.

        `rules` must be just the `offers` in the event's `explanation`, as `show` gives that now,
        and `reach` one of its `reaches`. If the answer is refused or is not the first, nothing is
        saved. If saving fails, the approval stands and the result has a `failure`.
        """
        from ace_hitl.events.always_allowing import approve

        return approve(self._workspace, ref, rules, reach, expect, note, scope)

    @verb("policy.asking_days", "agent")
    def asking_days(self, *, days: int = 14, utc_offset: int = 0) -> "list[AskingDay]":
        """How many actions were allowed, denied and put to a person on each day, oldest first, in
        the zone that is `utc_offset` minutes ahead of UTC."""
        from ace_hitl.policy.history import asking_days

        return asking_days(self._workspace, days, utc_offset)

    @verb("policy.decisions", "agent")
    def decisions(
        self,
        *,
        days: int = 14,
        before: datetime | None = None,
        limit: int = 50,
        only_denied: bool = False,
    ) -> "Decisions":
        """What policy allowed or denied, newest first. For more, give its `next` as `before`."""
        from ace_hitl.policy.history import decisions

        return decisions(self._workspace, days, before, limit, only_denied)

    @verb("policy.offer", "agent")
    def offer(self, ref: str, *, scope: str | None = None) -> str | None:
        """The rule that `save` would add, if there is one, in words for a person."""
        from ace_hitl.policy.saving import offer

        return offer(self._workspace, ref, scope)

    def save(
        self, ref: str, *, prefix: str | None = None, user: bool = False, scope: str | None = None
    ) -> PolicyChange:
        """Allow from now on just what a person approved, or all that starts with `prefix`.

        A tool with no paths is saved only with its name as `prefix`: that allows every call.
        The rule goes into the main checkout's file, or with `user` into the user's. On a team
        it goes into the project's policy, and needs an admin's token.
        """
        from ace_hitl.policy.saving import save

        return save(self._workspace, ref, scope, prefix, user=user)

    def remove(self, text: str, *, user: bool = False, session: str | None = None) -> PolicyChange:
        """Take a rule back wherever it stands, or only from the user's file or from one session.

        Where a text is both allowed and denied, put `allow` or `deny` before it.
        """
        from ace_hitl.policy.removing import remove

        return remove(self._workspace, text, user=user, session=self._whole_id(session))

    def _whole_id(self, session: str | None) -> str | None:
        from ace_hitl.sessions.lookup import whole_id

        return session and whole_id(self._workspace, session)

    @verb("policy.suggest", "agent")
    def suggest(self) -> list[Suggestion]:
        """Rules for what people have approved, best first. None allows what one has rejected."""
        from ace_hitl.policy.suggesting import suggestions

        return suggestions(self._workspace)

    def import_settings(
        self,
        path: "str | os.PathLike[str] | None" = None,
        *,
        user: bool = False,
        dry_run: bool = False,
    ) -> PolicyChange:
        """Add what is safe of Claude Code's permissions or of agent-intercom's settings; `skipped`
        has the rest, with reasons. By default, from each of the project's files of either kind.

        The allow rules of a file that git tracks still need `trust`.
        """
        from ace_hitl.policy.imports.importing import USUAL, carry_over

        return carry_over(self._workspace, path, USUAL, user=user, dry_run=dry_run)

    def import_intercom(
        self,
        path: "str | os.PathLike[str] | None" = None,
        *,
        user: bool = False,
        dry_run: bool = False,
    ) -> PolicyChange:
        """As `import_settings`, but by default only from `.intercom/settings.json`."""
        from ace_hitl.policy.imports.importing import INTERCOM, carry_over

        return carry_over(self._workspace, path, (INTERCOM,), user=user, dry_run=dry_run)
