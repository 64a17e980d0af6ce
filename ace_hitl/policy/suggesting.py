"""`policy suggest`: the rules that today's policy would offer for what people have approved.

A prompt counts only for a suggestion that has all it lacked, whatever else is accepted. An
approval counts only with its proof, as an agent could write any number of them into its store.
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ace_hitl.lifecycle import listing, proofs
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.lifecycle.proposals import patch_of
from ace_hitl.model.errors import HitlError
from ace_hitl.model.folders import ALL
from ace_hitl.model.patches import deletions
from ace_hitl.model.plain import from_plain
from ace_hitl.model.rules import RuleSet, Suggestion, command_to_allow, rule_from
from ace_hitl.model.values import Action, Event
from ace_hitl.model.verdicts import POLICY, Verdict
from ace_hitl.policy import files
from ace_hitl.policy.allowing import has_credential
from ace_hitl.policy.judge.actions import judge
from ace_hitl.policy.judge.places import Place, SeenPlace, named_place
from ace_hitl.store.protocol import Selection
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.workspace import Workspace

_MOST_APPROVALS = 5000


class _Prompt(NamedTuple):
    """`worktree` is where it is judged now."""

    worktree: str
    action: Action
    home: str | None = None


def suggestions(workspace: Workspace) -> list[Suggestion]:
    trial = _Trial(workspace)
    events = sorted(workspace.stores.visit("all", _judged_by_people), key=lambda e: e.created_at)
    rejected = {trial.prompt_of(event) for event in events if event.outcome == "rejected"}
    saved: defaultdict[frozenset[str], list[Event]] = defaultdict(list)
    for event in [event for event in events if event.outcome == "approved"][-_MOST_APPROVALS:]:
        prompt = trial.prompt_of(event)
        offers = frozenset(trial.verdict(prompt).offers)
        can_be_saved = offers and not any(has_credential(rule_from(text)) for text in offers)
        if can_be_saved and trial.allows(prompt, offers):
            saved[offers].append(event)
    every = frozenset().union(*saved)
    at_risk = [p for p in rejected if trial.allows(p, every) and not trial.allows(p)]
    found, accepted = [], frozenset[str]()
    covered = {offers: [each for each in saved if each <= offers] for offers in saved}

    def worth(offers: frozenset[str]) -> tuple[float, int]:
        """Per rule, so that a rare one does not ride on a common one."""
        prompts = sum(len(saved.get(each, ())) for each in covered[offers])
        return prompts / max(1, len(offers - accepted)), -len(offers)

    while covered:
        offers = max(covered, key=worth)
        if any(trial.allows(prompt, accepted | offers) for prompt in at_risk):
            del covered[offers]
            continue
        accepted |= offers
        texts, latest = tuple(sorted(offers)), saved[offers][-1].title
        prompts = sum(len(saved.pop(each, ())) for each in covered[offers])
        found.append(Suggestion(texts, prompts, latest, command_to_allow(texts)))
        covered = {each: subsets for each, subsets in covered.items() if each in saved}
    return sorted(found, key=lambda each: -each.prompts)


def _judged_by_people(handle: StoreHandle, lifecycle: Lifecycle) -> Iterator[Event]:
    rows = listing.summaries(lifecycle, handle.workspace.call(), Selection(ALL, with_json=True))
    for row in rows:
        event = from_plain(Event, json.loads(str(row.json)))
        if not (action := event.action) or event.answered_via == POLICY:
            continue
        if event.outcome == "rejected":
            yield event
        elif event.outcome == "approved" and not (event.self_answered or event.problem):
            with suppress(HitlError):
                if action.targets:
                    action = action._replace(deletes=deletions(patch_of(lifecycle, event)))
                if proofs.holds_for(lifecycle, event):
                    yield event._replace(action=action)


class _Trial:
    """Judges past prompts by today's policy, and with more rules. Nothing is logged."""

    def __init__(self, workspace: Workspace):
        self._workspace = workspace
        self._places: dict[tuple[str, str | None], tuple[RuleSet, Place]] = {}
        self._verdicts: dict[tuple[_Prompt, frozenset[str]], Verdict] = {}
        stores = workspace.stores.handles("all") if workspace.home.has_files else ()
        checkouts = [*workspace.checkout.all(), *(handle.checkout for handle in stores)]
        self._checkouts = {each.top: each for each in checkouts if os.path.isdir(each.top)}

    def prompt_of(self, event: Event) -> _Prompt:
        """What was asked in a worktree that is gone is judged as if asked in this one."""
        worktree, action = event.worktree or "", event.action or Action()
        if worktree in self._checkouts or not self._workspace.is_here(worktree):
            return _Prompt(worktree, action, event.explanation and event.explanation.home)
        top = self._workspace.checkout.top

        def moved(text: str) -> str:
            return text.replace(worktree, top) if worktree else text

        reads, writes = (tuple(map(moved, paths)) for paths in (action.reads, action.writes))
        command, cwd = (text and moved(text) for text in (action.command, action.cwd))
        return _Prompt(top, action._replace(command=command, cwd=cwd, reads=reads, writes=writes))

    def allows(self, prompt: _Prompt, texts: frozenset[str] = frozenset()) -> bool:
        return self.verdict(prompt, texts).decision == "allow"

    def verdict(self, prompt: _Prompt, texts: frozenset[str] = frozenset()) -> Verdict:
        if (prompt, texts) not in self._verdicts:
            policy, place = self._place(prompt.worktree, prompt.home)
            policy = policy._replace(rules=(*policy.rules, *map(rule_from, sorted(texts))))
            self._verdicts[prompt, texts] = judge(policy, place, prompt.action)
        return self._verdicts[prompt, texts]

    def _place(self, worktree: str, home: str | None) -> tuple[RuleSet, Place]:
        if (worktree, home) not in self._places:
            workspace = self._workspace
            checkout = self._checkouts.get(worktree) if workspace.is_here(worktree) else None
            policy = files.load_for(workspace, checkout or workspace.checkout)
            handle = checkout and StoreHandle(workspace, checkout, workspace.shared_root_dir)
            place = SeenPlace(handle) if handle else named_place(worktree, home)
            self._places[worktree, home] = policy, place
        return self._places[worktree, home]
