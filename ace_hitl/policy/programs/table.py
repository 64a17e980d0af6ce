"""What a run of a program does, by its entry in `data/`. This looks at no file of the user's."""

import re
from collections.abc import Sequence
from importlib import import_module
from typing import Any, cast, get_args

from ace_hitl.policy.programs.arguments import Argument, Arguments, Option
from ace_hitl.policy.programs.behaviour import FOUND, Behaviour, Inner, Search, Use
from ace_hitl.policy.programs.entries import (
    Entry,
    as_list,
    entry_of,
    has_entry,
    has_style,
    has_subcommands,
)
from ace_hitl.policy.programs.globs import is_plain_glob, spelled_out
from ace_hitl.policy.programs.run import OFFERED, Run, is_literal, listed, shown
from ace_hitl.policy.programs.tasks import is_ordinary_task
from ace_hitl.policy.programs.variables import is_harmless
from ace_hitl.policy.shell.syntax import UNKNOWN

_SYSTEM_FOLDERS = ("/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin")
_PROJECT_FOLDERS = ("/node_modules/.bin", "/.venv/bin", "/venv/bin", "/vendor/bin")
_USES = get_args(Use)
_PATTERNS = {"number": r"[-+]?\d[\d.,]*[A-Za-z%]{0,3}", "name": r"\w[\w.-]*"}
# Where a file of code or settings is wanted: standard input, an address, or inline JSON.
_NOT_A_FILE = r'-$|<|[A-Za-z][\w+]*://|(data|file|npm|jsr|node|github|channel|flake):|\s*\{\s*"'
_MAX_LAUNCHERS = 8


def behaviour_of(words: Sequence[str]) -> Behaviour:
    return _run_of(words, 0).behaviour()


def _run_of(words: Sequence[str], depth: int) -> Run:
    run = Run(words)
    if not words or not is_literal(words[0]) or depth > _MAX_LAUNCHERS:
        run.not_literal("a program")
        return run
    folder, slash, program = words[0].rpartition("/")
    name = _name_in_table(program)
    is_own = not folder.startswith("/") and f"/{folder}".endswith(_PROJECT_FOLDERS)
    if name and folder in (".", "bin", "./bin"):
        is_own = has_style(entry_of(name), "project")
    is_known = (is_own or not slash or folder in _SYSTEM_FOLDERS) and program == program.lower()
    # A copy of `env` or `bash` elsewhere still runs its arguments.
    if name and (is_known or not slash or _runs_arguments(entry_of(name))):
        _Reading(run, name, entry_of(name), 1, depth).read()
    else:
        for word in words[1:]:
            run.mention(word)
    if not (name and is_known):
        run.worsen("unknown", "", 1)
    elif is_own:
        run.worsen("runs_project", "runs the project's code", 1)
        run.use("runs", folder)  # An environment's `python` is a link to one outside.
    return run


def _name_in_table(program: str) -> str | None:
    name = program.lower()
    if name.startswith("_") or name.split() != [name]:
        return None
    if has_entry(name):
        return name
    name = name.rstrip("0123456789.")
    return name if name and has_entry(name) and has_style(entry_of(name), "versioned") else None


def _runs_arguments(entry: Entry) -> bool:
    return entry.get("kind") == "runs_code" or "named" in entry or _takes_command(entry)


def _takes_command(entry: Entry) -> bool:
    return any(role in ("command", "launch") for role in as_list(entry.get("operands", [])))


class _Reading:
    """Applies one entry to the words from `start` on, or hands them to a subcommand's entry."""

    def __init__(self, run: Run, name: str, entry: Entry, start: int, depth: int) -> None:
        self.run, self.name, self.entry, self.start, self.depth = run, name, entry, start, depth
        self.search: list[str] = entry.get("search", "").split()
        self.filters: dict[str, list[str]] = {"only": [], "skip": [], "skip_folder": []}
        self.first_filter = ""
        self.has_launched = False

    def read(self) -> None:
        run, entry = self.run, self.entry
        if self._only_explains():
            return
        if has_subcommands(self.name) and self._read_subcommand():
            return
        self._split(ordered=has_style(entry, "ordered") or _takes_command(entry))
        self._apply_options()
        self._apply_operands()
        if "reader" in self.entry:
            module, _, function = self.entry["reader"].partition(".")
            getattr(import_module(f"{__package__}.readers.{module}"), function)(run)

    def _only_explains(self) -> bool:
        run, rest = self.run, self.run.words[self.start :]
        if rest not in (("--help",), ("--version",)) or self.name[0] == "_":
            return False
        is_mild = self.entry.get("kind", "reads") in OFFERED
        if rest == ("--version",) and self.start > 1 and not is_mild:
            return False  # A subcommand may pass over it, and act.
        run.rule += rest
        # As a prefix it lets more words follow, so it is offered only for a mild program.
        run.is_offered &= is_mild and self.start == 1 and (self.depth > 0 or rest != ("--help",))
        if set(self.name.split()) & set(entry_of("_eager")["programs"].split()):
            run.worsen("runs_project", "loads the project's code", self.start)
        return True

    def _split(self, *, ordered: bool) -> None:
        found = Arguments(self.run.words, self.start, self.entry, ordered=ordered)
        self.run.options, self.run.operands = found.options, found.operands
        self.run.dashes = found.dashes

    def _read_subcommand(self) -> bool:
        run = self.run
        self._split(ordered=True)
        if not run.operands or (run.dashes == 0 and "after_dashes" in self.entry):
            return False
        word, end = run.operands[0]
        name = f"{self.name} {word}"
        is_known = word.split() == [word] and has_entry(name) and run.dashes is None
        if not is_known and ("operands" in self.entry or "with_operands" in self.entry):
            return False
        if any(option.effect is None for option in run.options):
            # It may take a value, so which word is the subcommand is in doubt.
            run.worsen("unknown", "has an option that is not known")
        self._apply_options()
        if not is_known:
            self._unknown(run.operands[0], "a subcommand")
            for operand in run.operands[1:]:
                run.mention(operand.text)
            return True
        entry = entry_of(name)
        if has_style(self.entry, "global"):
            above = entry_of(self.name)["options"] | self.entry["options"]
            # `cargo -V` only prints, but `cargo run x -V` runs.
            options = {key: above[key] for key in above if "becomes" not in above[key]}
            options |= entry["options"]
            style = entry.get("style", "") + " global" + " equals" * has_style(self.entry, "equals")
            entry = entry | {"options": options, "style": style}
        run.rule.append(word)
        run.named = max(run.named, end)
        _Reading(run, name, entry, end, self.depth).read()
        return True

    def _unknown(self, argument: Argument, what: str) -> None:
        if not is_literal(argument.text):
            self.run.not_literal(what)
        if "otherwise" in self.entry:
            self._apply(self.entry["otherwise"], argument.end, argument.text)
        self.run.worsen(
            "unknown", f"has {what} that is not known: {shown(argument[0])}", argument[1]
        )

    def _apply_options(self) -> None:
        run = self.run
        is_sure = all(option.effect is not None for option in run.options)
        for option in run.options:
            if option.effect is None:
                self._apply_unlisted(option)
                continue
            effect = option.effect
            if any(FOUND in value for value in option.values):
                run.not_literal("an argument")  # It may be no word, or several.
            for role, value in zip(as_list(effect.get("value", [])), option.values, strict=False):
                self._apply_role(role, Argument(value, option.end), None)
                self._apply_cases(effect, Argument(value, option.end))
                if (
                    has_style(self.entry, "bsd")
                    and run.operands
                    and run.operands[0].end < option.end
                ):
                    run.mention(value)  # There, all after the first operand are files.
            self._apply(effect, option.end, "".join(option.values[:1]))
            changes: Entry = {key: effect[key] for key in ("operands", "default") if key in effect}
            if "becomes" in effect and is_sure:
                changes |= {"kind": effect["becomes"], "stake": "", "named": "", "bare": {}}
            if effect.get("kind") in OFFERED or "kind" in changes:
                run.rule.append(option.name)
                run.named = max(run.named, option.end)
            self.entry = self.entry | changes
            self.search += effect.get("search", "").split()

    def _apply_unlisted(self, option: Option) -> None:
        run = self.run
        if has_style(self.entry, "inert"):
            return
        for value in option.values:
            run.use("mentions", value)
            run.mention(value)
        if UNKNOWN in option.name:
            run.not_literal("an argument")
        elif _takes_command(self.entry):
            run.worsen("unknown", f"has an option that is not known: {shown(option.name)}")
        elif not has_style(self.entry, "open"):
            stake = f"has an option that is not known: {shown(option.name)}"
            run.worsen("unknown", stake, option.end)
            for operand in run.operands:
                if operand.end == option.end + 1:
                    run.mention(operand.text)

    def _apply_operands(self) -> None:
        run, entry = self.run, self.entry
        operands, end = run.operands, self.start
        if operands and "with_operands" in entry:
            entry, end = entry | {"stake": ""} | entry["with_operands"], operands[-1].end
        elif not operands and entry.get("bare") and not self.has_launched:
            entry = entry | {"stake": ""} | entry["bare"]
        if not self.has_launched:
            self._apply({"kind": "unknown"} | entry, end)
        run.search = _search(self.search, self.filters, self.first_filter)
        if "after_dashes" in entry and run.dashes is not None:
            self._assign([entry["after_dashes"] + "..."], operands[run.dashes :])
            operands = operands[: run.dashes]
        roles = as_list(entry.get("operands", []))
        if "default" in entry:  # What is found may be nothing.
            missing = len(roles) - sum(operand.text != FOUND for operand in operands)
            operands = operands + [Argument(entry["default"], self.start)] * missing
        if roles or "reader" not in entry:
            self._assign(roles, operands)
        for operand in run.operands:
            self._apply_cases(entry, operand)
        self._note_output(entry)

    def _note_output(self, entry: Entry) -> None:
        run, prints = self.run, entry.get("prints")
        for option in run.options:
            if "prints" in (option.effect or {}):
                prints = (option.effect or {})["prints"]
            elif option.name not in entry.get("prints_with", "").split():
                return
        run.prints = prints

    def _assign(self, roles: list[str], operands: list[Argument]) -> None:
        """The role that ends in `...` takes the operands that the others leave."""
        is_uniform = len(roles) == 1 and roles[0].endswith("...")
        many = next((at for at, role in enumerate(roles) if role.endswith("...")), None)
        if many is not None:
            repeated = [roles[many].removesuffix("...")] * (len(operands) - len(roles) + 1)
            roles = roles[:many] + repeated + roles[many + 1 :]
        for at, operand in enumerate(operands):
            role = roles[at] if at < len(roles) else None
            if operand.text == FOUND and not is_uniform and (many is None or at < many):
                self.run.not_literal("an argument")  # The next one might take its role.
            if role is None:
                self._unknown(operand, "an argument")
                self.run.mention(operand.text)
            elif role.startswith("_"):
                self._hand_over(role, operands[at:])
                return
            else:
                self._apply_role(role, operand, self.run.search)
                if role in ("command", "launch"):
                    return
                if role == "task" and self._task_role(operand.text) == "launch":
                    return

    def _task_role(self, text: str) -> str | None:
        cases: dict[str, str] = self.entry.get("tasks", {})
        role = next((cases[case] for case in cases if re.fullmatch(case, text, re.DOTALL)), None)
        return role or ("task" if is_ordinary_task(text) else None)

    def _apply_role(self, role: str, argument: Argument, search: Search | None) -> None:
        run, (text, end) = self.run, argument
        if role == "task" and is_literal(text):
            role = self._task_role(text) or role
        use, is_tree, _ = role.partition("/**")
        if use == "runs" and re.match(_NOT_A_FILE, text):
            run.worsen("runs_code", f"takes code from {shown(text)}", end)
        elif role == "mentions" and search is None:
            run.mention(text)
        elif use in _USES:
            run.use(cast(Use, use), text, Search() if is_tree else search)
        elif role in self.filters:
            self.filters[role].append(text)
            self.first_filter = self.first_filter or role.removeprefix("skip_folder")
        elif role == "folder":
            run.folders.append(text)
        elif role == "command":
            run.runs(Inner(run.words[end - 1 :], end - 1))
        elif role == "launch":
            self._launch((text, *run.words[end:]), end - 1)
        elif role != "text":
            self._apply_checked_role(role, argument)

    def _apply_checked_role(self, role: str, argument: Argument) -> None:
        run, (text, end) = self.run, argument
        if role == "variable":
            name, equals, value = text.partition("=")
            if not (equals and is_harmless(name, value, exported=True)):
                run.worsen("unknown", f"sets {shown(name)}, which may change what runs", end)
        elif not is_literal(text):
            run.not_literal("an argument")
        elif role == "script":
            run.script = text if run.script is None else f"{run.script}\n{text}"
            run.is_offered = False
        elif role == "program":
            run.use("runs", text)
            what = "the code that it is given" if text == "-" else shown(text)
            run.worsen("unknown", f"runs {what}", end)
            if text == "-" or text.startswith(("/dev/", "/proc/")):
                run.needs_exact_rule()
        elif role == "task" and self._task_role(text):
            run.rule.append(text)
            run.named = max(run.named, end)
        elif role == "task":
            run.worsen("unknown", f"runs {shown(text)}, which is not a usual test or build", end)
        elif not re.fullmatch(_PATTERNS.get(role, role[1:-1]), text):
            self._unknown(argument, "an argument")
            run.mention(text)

    def _apply_cases(self, effect: Entry, argument: Argument) -> None:
        if "when" in effect and not is_literal(argument.text):
            self.run.not_literal("an argument")
        for pattern, case in effect.get("when", {}).items():
            if re.fullmatch(pattern, argument.text, re.DOTALL):
                self._apply(case, argument.end, argument.text)
                return

    def _apply(self, effect: Entry, end: int, value: str = "") -> None:
        run = self.run
        if "kind" in effect:
            run.worsen(effect["kind"], self._stake(effect.get("stake", ""), value), end)
        if effect.get("named"):
            run.named = max(run.named, len(run.words) + (effect["named"] == "exact"))
        if effect.get("offer") == "never":
            run.is_offered = False
        run.means += effect.get("means", "").split()
        for path, role in effect.get("paths", {}).items():
            self._apply_role(role, Argument(path, end), None)

    def _stake(self, templates: str | list[str], value: str) -> str:
        """The first template for which there are enough operands."""
        texts = [operand.text for operand in self.run.operands]
        fields = {"value": shown(value)} | ({"operands": listed(texts)} if texts else {})
        for template in as_list(templates):
            try:
                return template.format(*map(shown, texts[:4]), **fields)
            except (IndexError, KeyError):
                continue
        return ""

    def _launch(self, words: tuple[str, ...], start: int) -> None:
        run = self.run
        self.has_launched = bool(run.options) and run.options[-1].end == start + 1
        inner = _run_of(words, self.depth + 1)
        if "launches" in self.entry and words[0] not in self.entry["launches"].split():
            self._unknown(Argument(words[0], start + 1), "a program")
        if self.has_launched and run.rule[-1] != run.options[-1].name:
            run.rule.append(run.options[-1].name)
            run.worsen("runs_project", "", start + 1)
        run.rule += inner.rule
        run.launched.append(words)
        was_offered = run.is_offered
        self._absorb(inner, start + inner.named)
        if inner.kind == "changes" and any(used.use == "overwrites" for used in inner.paths):
            run.is_offered = False  # It would pass for a build, which may replace ignored files.
        if inner.script is not None and inner.kind == "reads":
            run.is_offered = was_offered  # A shell's script is judged by itself.
        run.inner += [command._replace(start=command.start + start) for command in inner.inner]

    def _hand_over(self, name: str, operands: list[Argument]) -> None:
        inner = Run([name, *(operand.text for operand in operands)])
        _Reading(inner, name, {"kind": "reads"} | entry_of(name), 1, self.depth).read()
        ends = [0, 0, *(operand.end for operand in operands), len(self.run.words) + 1]
        self.run.rule += inner.rule[1:]
        self._absorb(inner, ends[inner.named])

    def _absorb(self, inner: Run, named: int) -> None:
        run = self.run
        run.worsen(inner.kind, inner.stake, named)
        run.is_offered &= inner.is_offered
        run.paths += inner.paths
        run.means += inner.means
        run.folders += inner.folders
        run.launched += inner.launched
        if inner.script is not None:
            self._apply_checked_role("script", Argument(inner.script, named))


def _search(words: list[str], filters: dict[str, list[str]], first: str) -> Search | None:
    among: list[Any] = [w for w in words if w not in ("visible", "hidden", "links", "narrowed")]
    if not among:
        return None
    skips, folders = ([*filter(is_plain_glob, filters[role])] for role in ("skip", "skip_folder"))
    # grep takes braces as they are, and ugrep, which may stand in for it, does not.
    names = [name for glob in filters["only"] for name in spelled_out(glob)]
    return Search(
        among[-1],
        hidden="hidden" in words or "visible" not in words,
        follows_links="links" in words,
        is_narrowed="narrowed" in words,
        # After a `skip`, GNU's grep also takes the files that no filter names.
        names=tuple(names) if first == "only" and all(map(is_plain_glob, names)) else (),
        skips=(*(() if filters["only"] else skips), *(folder + "/" for folder in folders)),
    )
