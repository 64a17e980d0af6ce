"""What policy says of a path: one that a tool names, or one that a command uses."""

import os
from collections.abc import Iterator

from ace_hitl.model.rules import Rule, RuleKind, RuleSet
from ace_hitl.policy.judge.earlier import Earlier
from ace_hitl.policy.judge.findings import (
    Finding,
    by_preset,
    decided_by,
    lacks,
    may_be_denied_by,
    must_ask,
    never,
    preset,
    uses_denied,
)
from ace_hitl.policy.judge.places import Place
from ace_hitl.policy.judge.sensitive import (
    folder_to_offer,
    has_token_in_git_settings,
    holds_what_runs_later,
    is_credential,
    runs_later,
)
from ace_hitl.policy.matching import covers
from ace_hitl.policy.programs.behaviour import DIGITS, LOSING, Kind, PathUse, Search, Use

_STREAMS = ("/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr")
_DEEPEST, _MOST_LOOKS = 2_000, 300
_OF_PROCESS = ("proc/", "dev/fd/", "dev/std")
_READING: tuple[Use, ...] = ("lists", "reads", "runs", "mentions")
_NOT_FOR_CREDENTIALS = "No rule is offered for credentials."
_NOT_FOR_LOSS = "No rule is offered for what destroys."
# No build makes these, so an ignored one may be all there is of somebody's data.
_DATA = (".db", ".sqlite", ".sqlite3", ".duckdb", ".sql", ".csv", ".parquet", ".md", ".ipynb")
# These mostly hold a project's plain settings, and are then committed.
_OFTEN_PLAIN = (".envrc", ".npmrc")
_RUNS_LATER = "changes what git, a shell or an editor runs by itself"
_VERBS: dict[Use, str] = {"mentions": "names", "discards": "discards changes to"}


class Paths:
    """One for each action, as a command may use what an earlier one has moved."""

    def __init__(self, policy: RuleSet, place: Place):
        self._policy, self._place = policy, place
        self._presets = policy.of("allow", "preset")
        self.earlier = Earlier()
        self._looks = 0

    def of_tool(self, kind: RuleKind, leads: list[str], by_tool: Rule | None, use: Use) -> Finding:
        """A tool's edit is shown by its host and can be undone there, so git is not asked."""
        place, real = self._place, leads[0]
        denials = {place.denial(r, leads): r for r in reversed(self._policy.of("deny", kind))}
        if "deny" in denials:
            return decided_by(denials["deny"])
        if "ask" in denials and not (kind == "read" and place.sees_files):
            return may_be_denied_by(denials["ask"])
        if objection := place.objection(kind, leads):
            return never(objection)
        below = place.below_top(real)
        rule = below and (self._rule_for(kind, below) or by_tool)
        if use == "reads" and ("ask" in denials or not rule) and place.is_folder(real):
            found = self._reached(place.top, real, Search(follows_links=True), False)
            if found and (found.rule or not rule):
                return found
        if rule:
            return decided_by(rule)
        is_secret = use != "lists" and self._is_credential(leads)
        if is_secret and not (kind == "read" and self._is_plain_setting(leads)):
            return must_ask("may hold a credential", no_offer=_NOT_FOR_CREDENTIALS)
        if below is None:
            return self._outside(kind, real, None)
        if kind == "write" and runs_later(below):
            return must_ask(_RUNS_LATER)
        return self.by_preset("read" if kind == "read" else "edit", None)

    def by_preset(self, name: str, stake: str | None) -> Finding:
        rule = by_preset(self._presets, name)
        return decided_by(rule) if rule else lacks(preset(name), stake)

    def of_redirection(self, cwd: str, used: PathUse) -> Iterator[Finding]:
        """A rule for the command does not cover the file that the shell writes for it."""
        yield from self.of_use(cwd, used, "changes")
        if used.use in _READING or used.path in _STREAMS:
            return
        if below := self._place.below_top(self._place.spellings(cwd, used.path)[0]):
            rule = self._rule_for("write", below)
            yield decided_by(rule) if rule else self.by_preset("edit", f"writes {below}")

    def of_use(
        self, cwd: str, used: PathUse, kind: Kind, *, as_words: bool = False
    ) -> Iterator[Finding]:
        """What stands in the way though the command has a rule, and the rules that clear it."""
        place, path, earlier = self._place, used.path, self.earlier
        if not path or (path in ("-", *_STREAMS) and not used.sources):
            return
        if path.count("/") > _DEEPEST:
            yield never(f"has a path of more than {_DEEPEST} folders")
            return
        if path.startswith(":/"):
            path = os.path.join(place.repository_of(cwd) or cwd, path[2:])
        leads = place.spellings(cwd, path)
        if used.sources and self._goes_into(cwd, used, leads[0]):
            for source in used.sources:
                name = os.path.basename(source.rstrip("/"))
                yield from self.of_use(leads[0], PathUse(used.use, f"./{name}"), kind)
                earlier.note_arrival(place.spellings(leads[0], f"./{name}")[0])
            return
        yield from self._of_itself(used.use, leads, kind)
        reaches = used.search or (Search() if used.use == "moves" else None)
        if reaches and used.use != "lists" and self._may_look_into(leads[0]):
            yield from filter(None, [self._reached(cwd, path, reaches, as_words)])
        if used.sources:
            earlier.note_arrival(leads[0])
        elif used.use == "moves" and place.is_folder(leads[0]):
            earlier.note_folder_gone(leads[0])

    def _of_itself(self, use: Use, leads: list[str], kind: Kind) -> Iterator[Finding]:
        stake = f"{_VERBS.get(use, use)} {self._place.shortened(leads[2])}"
        if use == "restores":
            self.earlier.note_restored(leads[0])
        elif self.earlier.hides(leads[0]):
            yield must_ask("depends on what this line has moved there", stake)
        elif leads[0] != leads[2] and leads[2].lstrip("/").startswith(_OF_PROCESS):
            yield never("uses a path that depends on the process that opens it", stake)
        elif use == "mentions":
            yield from self._mentioned(leads, kind, stake)
        elif use in _READING:
            yield from self._read(use, leads, stake)
        else:
            yield from self._written(use, leads, kind, stake)
            self.earlier.note_write(leads[2])

    def _goes_into(self, cwd: str, used: PathUse, real: str) -> bool:
        """With several sources, or a file and a final slash, it fails unless there is a folder."""
        if self._place.is_folder(real) or len(used.sources) > 1:
            return True
        source = self._place.spellings(cwd, used.sources[0])[0]
        is_file = not (self._place.is_folder(source) or self.earlier.has_put(source))
        return used.path.endswith("/") and is_file and self._place.sees_files

    def of_folder(self, folder: str, kind: Kind) -> Iterator[Finding]:
        """Where a command runs."""
        place = self._place
        stake = f"runs in {place.shortened(folder)}"
        if self.earlier.is_in_arrival(folder):
            yield must_ask("depends on what this line has moved there", stake)
        if place.below_top(folder) is not None:
            return
        if kind in ("reads", "fetches"):
            yield from self._read("lists", [folder] * 3, stake)
        elif kind in ("changes", "rewrites"):
            yield self._written_outside("edits", folder, stake)
        else:
            yield must_ask("would run outside the worktree", stake)

    def _may_look_into(self, real: str) -> bool:
        """A search of the whole disk asks anyway."""
        if self._place.in_any_worktree(real):
            return True
        found = self._outside("read", real, None)
        return found.decision == "allow" or bool(found.offer)

    def _reached(self, cwd: str, path: str, search: Search, as_words: bool) -> Finding | None:
        from ace_hitl.policy.judge.searches import Searches

        is_slow = search.among in ("tracked", "modified") or self._place.is_folder(
            os.path.join(cwd, path)
        )
        if is_slow and (refusal := self._one_more_look()):
            return refusal
        if search.among == "unignored" and self.earlier.changed_ignores:
            search = search._replace(among="all", hidden=True, skips=(*search.skips, ".git/"))
        searches = Searches(self._place, self._policy.of("deny", "read"))
        return searches.objection(cwd, path, search, as_words=as_words)

    def _one_more_look(self) -> Finding | None:
        """Each runs git or walks a folder, while the agent waits."""
        self._looks += 1
        reason = f"searches or overwrites more than {_MOST_LOOKS} paths, too many to check"
        return must_ask(reason) if self._looks > _MOST_LOOKS else None

    def _rule_for(self, kind: str, below: str) -> Rule | None:
        inside = (rule for rule in self._policy.of("allow", kind) if rule.text[0] not in "/~")
        return next((rule for rule in inside if covers(rule.text, below)), None)

    def _denial(self, leads: list[str], *kinds: str) -> Rule | None:
        rules = self._policy.of("deny", *kinds)
        return next((rule for rule in rules if self._place.denial(rule, leads) == "deny"), None)

    def _is_credential(self, leads: list[str]) -> bool:
        """A folder of sources may be called `secrets`."""
        if leads[2].endswith("/.git/config"):
            return self._place.sees_files and has_token_in_git_settings(leads[2])
        named = (self._place.below_top(path) or path for path in leads)
        return any(map(is_credential, named)) and not (
            self._place.is_folder(leads[0]) and "." not in os.path.basename(leads[0])
        )

    def _is_plain_setting(self, leads: list[str]) -> bool:
        place, real = self._place, leads[0]
        is_own = place.sees_files and place.below_top(real) and place.may_exist(real)
        if not is_own or any(os.path.basename(path) not in _OFTEN_PLAIN for path in leads):
            return False
        from ace_hitl.policy.judge.contents import is_committed

        return not self.earlier.has_restored(real) and is_committed(place.top, real)

    def _outside(self, kind: str, real: str, stake: str | None) -> Finding:
        place = self._place
        if place.in_any_worktree(real):
            if kind == "read":
                return self.by_preset("read", stake)
            return must_ask("lies in another worktree", stake)
        for rule in self._policy.of("allow", kind, "write"):
            if rule.text[0] in "/~" and covers(place.real_glob(rule.text), real):
                return decided_by(rule)
        if place.is_temporary(real):
            found = self.by_preset("temp", stake)
        elif kind == "read" and (folder := folder_to_offer(place, real)):
            found = lacks(Rule("allow", "read", folder), stake)
        else:
            what = "writing outside the worktree" if kind == "write" else "a folder like that one"
            found = must_ask("", stake, f"No rule is offered for {what}.")
        is_asked = found.decision == "ask"
        return found._replace(reason="reaches outside the worktree") if is_asked else found

    def _read(self, use: Use, leads: list[str], stake: str) -> Iterator[Finding]:
        place, real = self._place, leads[0]
        is_inside = place.below_top(real) is not None
        # That a file of the worktree exists is no secret.
        is_name = use == "lists" and is_inside and not place.is_folder(real)
        if rule := self._denial([os.path.dirname(real)] if is_name else leads, "read"):
            yield uses_denied(rule, stake)
        elif objection := place.objection("read", leads):
            yield never(f"uses a path that {objection}", stake)
        elif not is_name and self._is_credential(leads) and not self._is_plain_setting(leads):
            yield must_ask("may show a credential", stake, _NOT_FOR_CREDENTIALS)
        elif use == "runs" and not is_inside:
            yield must_ask("runs code from outside the worktree", stake)
        elif not is_inside:
            yield self._outside("read", real, stake)

    def _mentioned(self, leads: list[str], kind: Kind, stake: str) -> Iterator[Finding]:
        """The word may be read, written, run or no path at all."""
        place, real = self._place, leads[0]
        exists = place.may_exist(real)
        if exists and (rule := self._denial(leads, "read", "write")):
            yield uses_denied(rule, stake)
        elif any(map(place.is_guarded, leads)) or (
            place.holds_guarded(real) and not place.holds_top(real)
        ):
            yield never("names a part of git, of ace-hitl or of an agent's settings", stake)
        elif exists and place.sees_files and self._is_credential(leads):
            yield must_ask("may show a credential", stake, _NOT_FOR_CREDENTIALS)
        elif kind == "runs_project" and place.below_top(real) is None:
            is_path = place.may_exist("/" + real.split("/")[1])  # A test's name: /Login.
            yield from [self._outside("write", real, stake)] * is_path

    def _written(self, use: Use, leads: list[str], kind: Kind, stake: str) -> Iterator[Finding]:
        place, real = self._place, leads[0]
        below = place.below_top(real)
        # A formatter takes the top as its folder, and leaves git's and our files alone.
        is_sweep = use in ("edits", "creates", "cleans", "discards") and below == "."
        if rule := self._denial(leads, "write", *["read"] * (use in ("moves", "edits"))):
            yield uses_denied(rule, stake)
        elif not is_sweep and (objection := place.objection("write", leads)):
            yield never(f"uses a path that {objection}", stake)
        elif self._is_credential(leads):
            yield must_ask("changes a file of credentials", stake, _NOT_FOR_CREDENTIALS)
        elif os.path.basename(real).startswith("-"):
            yield must_ask("makes a name that a glob would turn into an option", stake)
        elif below is None:
            yield from [must_ask(_RUNS_LATER, stake)] * runs_later(os.path.basename(real))
            yield self._written_outside(use, real, stake)
        elif rule := self._rule_for("write", below):
            if use == "overwrites":
                yield decided_by(rule)
        elif runs_later(below) or (use in ("overwrites", "moves") and holds_what_runs_later(below)):
            yield must_ask(_RUNS_LATER, stake)
        elif use == "overwrites":
            yield from self._overwritten(real, kind, stake)

    def _written_outside(self, use: Use, real: str, stake: str) -> Finding:
        place = self._place
        # The temp folder may have somebody's checkout in it.
        is_work = use != "creates" and place.may_exist(real) and place.repository_of(real)
        if use in LOSING or (is_work and place.is_temporary(real)):
            return must_ask("reaches outside the worktree", stake)
        return self._outside("write", real, stake)

    def _overwritten(self, real: str, kind: Kind, stake: str) -> Iterator[Finding]:
        place = self._place
        if self.earlier.has_put(real):
            yield must_ask("cannot be undone", f"{stake}, which this line has put there")
        elif self.earlier.has_restored(real) and not real.endswith(".log"):
            yield must_ask("cannot be undone", f"{stake}, which may have changes from the stash")
        elif not place.sees_files:
            yield from [must_ask("may not be undone", stake)] * place.is_only_judge
        elif os.path.lexists(real) or DIGITS in real:
            from ace_hitl.policy.judge.contents import unsaved, with_any_digits

            if refusal := self._one_more_look():
                yield refusal
                return
            changed, ignored = unsaved(place.top, with_any_digits(real))
            # A build replaces its own output, and a run its own log.
            is_output = kind == "runs_project" and not real.endswith(_DATA)
            if changed:
                stake += ", which has uncommitted changes"
                yield must_ask("cannot be undone", stake, _NOT_FOR_LOSS)
            elif ignored and not (is_output or real.endswith(".log")):
                yield must_ask("cannot be undone", f"{stake}, which git ignores", _NOT_FOR_LOSS)
