"""What policy says of a command line. Each command needs a rule, and each path must be clear."""

import os
import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from ace_hitl.model.rules import Rule, RuleSet
from ace_hitl.policy.judge.exact import exact_rules
from ace_hitl.policy.judge.expansion import Expansion, UnclearError
from ace_hitl.policy.judge.findings import (
    Finding,
    Judged,
    decided_by,
    lacks,
    may_be_denied_by,
    must_ask,
    never,
)
from ace_hitl.policy.judge.losses import loss
from ace_hitl.policy.judge.paths import Paths
from ace_hitl.policy.judge.places import Place
from ace_hitl.policy.matching import Words, denies, may_deny, starts, words_of
from ace_hitl.policy.programs.behaviour import FOUND, Behaviour, Inner, Kind, PathUse, Search, Use
from ace_hitl.policy.programs.table import behaviour_of
from ace_hitl.policy.programs.variables import is_harmless
from ace_hitl.policy.shell.reading import read_line
from ace_hitl.policy.shell.syntax import UNKNOWN, Command, NotUnderstoodError

_DEEPEST, _MOST_WORDS = 6, 200
_PRESETS: dict[Kind, str] = {"reads": "read", "changes": "edit", "asks": "agent"}
_OFFERED: tuple[Kind, ...] = ("reads", "changes", "asks", "rewrites", "fetches", "runs_project")
_NO_OFFER: dict[Kind, str] = {
    "runs_code": "No rule is offered for inline or downloaded code.",
    "credentials": "No rule is offered for credentials.",
    "outward": "No rule is offered for what publishes or sends.",
    "destroys": "No rule is offered for what destroys.",
}
_NOT_KNOWN = "Rules are offered only for programs, tasks and options that ace-hitl knows."
_REDIRECTIONS: dict[str, Use] = {"read": "reads", "write": "overwrites", "append": "edits"}


class _Run(NamedTuple):
    """One program with its arguments, in one folder.

    `found` has the paths that a `FOUND` stands for. A `given` rule has named the first `covered`
    words, as part of the command that runs this one.
    """

    words: Words
    cwd: str
    has_input: bool
    found: tuple[PathUse, ...] | None = None
    piped: tuple[PathUse, ...] | None = None
    given: Rule | None = None
    covered: int = 0
    depth: int = 0


def judge_line(policy: RuleSet, place: Place, line: str, cwd: str) -> list[Judged]:
    judge = _Judge(policy, place)
    judged = judge.line(line, cwd, 0)
    if not any(each.findings for each in judged):
        return [Judged(line, [judge.paths.by_preset("read", None)], (0, len(line)))]
    return judged


class _Judge:
    def __init__(self, policy: RuleSet, place: Place):
        self._policy, self._place = policy, place
        self.paths = Paths(policy, place)
        self._denying = policy.of("deny", "command")
        self._prefixes = [rule for rule in policy.of("allow", "command") if not rule.exact_in]
        self._of_globs: list[Finding] = []

    def line(self, line: str, cwd: str, depth: int) -> list[Judged]:
        try:
            commands = read_line(line, self._place.home)
        except NotUnderstoodError as error:
            reason = f"has {error}, which no rule can allow"
            unread = must_ask(reason, no_offer="No rule covers a line that is not understood.")
            return [Judged(line, self._denials(line) or [unread], (0, len(line)))]
        exact = exact_rules(self._policy, self._place, cwd, line, commands)
        expansion = Expansion(self._place, cwd, self._may_list, self.paths.earlier)
        judged = []
        for command, rule in zip(commands, exact, strict=True):
            findings = list(self._command(command, expansion, depth))
            if rule:
                findings = [decided_by(rule), *filter(_holds_against_exact, findings)]
            judged.append(Judged(line[slice(*command.span)], findings, command.span))
        return judged

    def _denials(self, line: str) -> list[Finding]:
        if not self._denying:
            return []
        from ace_hitl.policy.shell.loose import possible_commands

        found = dict.fromkeys(possible_commands(line))
        return [decided_by(r) for r in self._denying if any(denies(words_of(r), w) for w in found)]

    def _command(self, command: Command, expansion: Expansion, depth: int) -> Iterator[Finding]:
        yield from self._denials(shlex.join(word.text for word in command.words))
        try:
            for cwd in expansion.folders(command):
                for each in expansion.rounds(command, cwd):
                    yield from self._in_folder(each, expansion, cwd, depth)
        except UnclearError as error:
            yield never(str(error))
        yield from self._of_globs
        self._of_globs = []

    def _in_folder(
        self, command: Command, expansion: Expansion, cwd: str, depth: int
    ) -> Iterator[Finding]:
        texts = tuple(word.text for word in command.words)
        for name, value, exported in command.variables:
            yield from _variable(name, expansion.text(value, cwd), exported, texts)
        expansion.check_input(command)
        words, found = expansion.arguments(command.words, cwd)
        for mode, target in command.redirections:
            for path in expansion.arguments([target], cwd).words:
                if UNKNOWN in path or FOUND in path:
                    raise UnclearError("opens a file whose name is not known yet")
                yield from self.paths.of_redirection(cwd, PathUse(_REDIRECTIONS[mode], path))
        if words:
            reads_file = any(each.mode == "read" for each in command.redirections)
            has_input = reads_file or command.stdin is not None
            piped = expansion.paths_from(command.stdin, cwd) if not reads_file else None
            yield from self._run(_Run(words, cwd, has_input, found, piped, depth=depth))

    def _may_list(self, cwd: str, folder: str) -> bool:
        findings = list(self.paths.of_use(cwd, PathUse("lists", folder), "reads"))
        self._of_globs += findings
        return all(each.decision == "allow" or each.offer for each in findings)

    def _run(self, run: _Run) -> Iterator[Finding]:
        if run.depth > _DEEPEST:
            raise UnclearError("nests its commands too deeply")
        does = behaviour_of((self._program(run), *run.words[1:]))
        cwd = self._folder(run, does)
        if denial := self._possible_denial(run.words, does):
            yield denial
        rule, covered = self._prefix_for(run, does)
        if not _only_passes_on(run.words, does):
            yield self._of_program(run, does, rule, cwd)
            yield from self.paths.of_folder(cwd, does.kind)
        for used in does.paths:
            yield from self._of_path(run, does, cwd, used)
        for inner in does.inner:
            yield from self._inner(run, does, cwd, inner, rule, covered)
        if does.script is not None:
            if UNKNOWN in does.script or FOUND in does.script:
                raise UnclearError("runs a script that is not known yet")
            findings = (f for j in self.line(does.script, cwd, run.depth + 1) for f in j.findings)
            if rule and covered == len(run.words):
                findings = (f for f in findings if _holds_against_exact(f))
                yield decided_by(rule)
            yield from findings

    def _program(self, run: _Run) -> str:
        """One in the worktree is known, and offered, by its path from the working folder."""
        program = run.words[0]
        if not program.startswith(f"{self._place.top}/") or ".." in program.split("/"):
            return program
        relative = os.path.relpath(program, run.cwd)
        return relative if "/" in relative else f"./{relative}"

    def _folder(self, run: _Run, does: Behaviour) -> str:
        cwd = run.cwd
        for folder in does.folders:
            if UNKNOWN in folder or FOUND in folder:
                raise UnclearError("runs in a folder that is not known yet")
            cwd = self._place.spellings(cwd, folder)[0]
        if os.path.basename(run.words[0]) == "git" and self._place.is_in_bare_repository(cwd):
            raise UnclearError("runs in a bare repository, whose settings can run anything")
        return cwd

    def _possible_denial(self, words: Words, does: Behaviour) -> Finding | None:
        """A program that is not known to be harmless may run any word, or any part of one."""
        commands = [words, *does.launched]
        if self._denying and does.kind in ("unknown", "runs_code"):
            parts = tuple(re.findall(r"""[^\s;&|()<>'",\[\]]+""", " ".join(words)))
            commands += (parts[at : at + _MOST_WORDS] for at in range(len(parts)))
        for rule in self._denying:
            if any(may_deny(words_of(rule), (*each, *does.means)) for each in commands):
                return may_be_denied_by(rule, does.stake or None)
        return None

    def _prefix_for(self, run: _Run, does: Behaviour) -> tuple[Rule | None, int]:
        """The longest that names enough, and how many of the words it covers."""
        fitting = [(run.covered, run.given)] if run.given else []
        for rule in self._prefixes:
            named = words_of(rule)
            if starts(run.words, named) and not _goes_past_target(run.words, named, does):
                fitting.append((len(named), rule))
            if starts(does.rule, named) and does.kind in _OFFERED:
                fitting.append((0, rule))
        covered, best = max(fitting, key=lambda each: each[0], default=(0, None))
        if covered >= does.named:
            return best, covered
        return next(((rule, 0) for covered, rule in fitting if not covered), (None, 0))

    def _of_program(self, run: _Run, does: Behaviour, rule: Rule | None, cwd: str) -> Finding:
        stake = does.stake or None
        if rule and does.kind == "runs_code" and run.has_input:
            reason = "may run what is piped into it, so only an exact rule allows it"
            return must_ask(reason, stake, _NO_OFFER[does.kind])
        if rule:
            return decided_by(rule)
        if does.kind in _PRESETS:
            return self.paths.by_preset(_PRESETS[does.kind], stake)
        if does.kind in _OFFERED and does.rule:
            return lacks(Rule("allow", "command", shlex.join(does.rule)), stake)
        if does.kind == "destroys" and not any(
            UNKNOWN in used.path or FOUND in used.path for used in does.paths
        ):
            stake = loss(self._place, cwd, list(does.paths)) or stake
        stake = ", and ".join(filter(None, (does.besides, stake))) or None
        short = next((r for r in self._prefixes if starts(run.words, words_of(r))), None)
        reason = f"does more than {short.name} allows" if short else "has no rule"
        return must_ask(reason, stake, _NO_OFFER.get(does.kind, _NOT_KNOWN))

    def _of_path(self, run: _Run, does: Behaviour, cwd: str, used: PathUse) -> Iterator[Finding]:
        texts = (used.path, *used.sources)
        if used.path == FOUND and used.use in ("lists", "reads", "runs") and run.found is not None:
            yield from self._of_found(run, cwd, used)
        elif any(FOUND in text or UNKNOWN in text for text in texts):
            yield from self._of_unknown_path(does, cwd, used)
        elif used.use == "discards" and does.kind != "destroys":
            yield from self._may_discard(cwd, used)
        else:
            yield from self.paths.of_use(cwd, used, does.kind)
            if used.use == "moves" and self._takes_away(cwd, used, does):
                yield must_ask("takes it out of the worktree", f"moves {used.path}")

    def _of_found(self, run: _Run, cwd: str, used: PathUse) -> Iterator[Finding]:
        if cwd != run.cwd:
            raise UnclearError("takes its paths from another folder")
        for root in run.found or ():
            search = (None if used.search else root.search) or Search()
            if search.among == "all" and used.search:
                search = search._replace(follows_links=True)
            each = PathUse(used.use, root.path, search)
            if used.use != "lists":
                yield from self.paths.of_use(cwd, each, "reads", as_words=True)

    def _of_unknown_path(self, does: Behaviour, cwd: str, used: PathUse) -> Iterator[Finding]:
        """Git shows only what it tracks, whatever the name is."""
        is_tracked = used.search and used.search.among in ("tracked", "modified")
        if used.use in ("lists", "reads") and is_tracked and used.path[0] not in "/.\0":
            yield from self.paths.of_use(cwd, used._replace(path=":/"), does.kind)
        else:
            yield never("has an argument that is not known until it runs", does.stake or None)

    def _may_discard(self, cwd: str, used: PathUse) -> Iterator[Finding]:
        """As with `git checkout X`, where X may be a branch."""
        place = self._place
        is_path = place.sees_files and place.may_exist(place.spellings(cwd, used.path)[2])
        is_path = is_path or self.paths.earlier.has_put(place.spellings(cwd, used.path)[0])
        if is_path or place.is_only_judge or re.search(r"^:|[*?\[]", used.path):
            stake = loss(self._place, cwd, [used])
            yield must_ask("cannot be undone", stake, _NO_OFFER["destroys"])

    def _takes_away(self, cwd: str, moved: PathUse, does: Behaviour) -> bool:
        """The last path is where it goes."""

        def is_inside(used: PathUse) -> bool:
            return self._place.below_top(self._place.spellings(cwd, used.path)[0]) is not None

        return is_inside(moved) and not is_inside(does.paths[-1])

    def _inner(
        self, run: _Run, does: Behaviour, cwd: str, inner: Inner, rule: Rule | None, covered: int
    ) -> Iterator[Finding]:
        if covered < inner.start:
            for name, value in inner.variables:
                yield from _variable(name, value, True, inner.words)
        found = {None: run.found, "paths": does.paths, "stdin": run.piped}[inner.found]
        if inner.found == "paths":
            found = tuple(used for used in does.paths if used.use == "lists")
        covered = min(covered - inner.start, len(inner.words))
        yield from self._run(
            run._replace(
                words=inner.words,
                cwd=cwd,
                found=found if cwd == run.cwd else None,
                given=rule if covered > 0 else None,
                covered=covered,
                depth=run.depth + 1,
            )
        )


def _goes_past_target(words: Words, named: Words, does: Behaviour) -> bool:
    """`rm -r build` must not allow `rm -r build src`."""
    return does.kind not in _OFFERED and words != named and behaviour_of(named).is_aimed


def _only_passes_on(words: Words, does: Behaviour) -> bool:
    """Such as `timeout` and `cd`, which do nothing but to the commands after them."""
    wraps = (does.inner or does.script is not None) and not does.paths
    return does.kind == "reads" and bool(wraps or words[0] == "cd")


def _runs_code(words: Words, depth: int = 0) -> bool:
    does = behaviour_of(words)
    if _only_passes_on(words, does) and does.inner and depth < _DEEPEST:
        return all(_runs_code(inner.words, depth + 1) for inner in does.inner)
    return does.kind in ("runs_project", "unknown", "runs_code")


def _variable(name: str, value: str, exported: bool, words: Words) -> Iterator[Finding]:
    if not is_harmless(name, value, exported=exported, runs_code=bool(words) and _runs_code(words)):
        yield must_ask(f"sets {name}, which can change what programs do", no_offer=_NOT_KNOWN)


def _holds_against_exact(finding: Finding) -> bool:
    """A person has agreed to the very line, but not against a deny rule or to change the rules."""
    is_denial = finding.rule is not None and finding.rule.decision == "deny"
    return is_denial or finding.is_absolute
