"""Which commands of a line an exact rule allows."""

from collections.abc import Sequence

from ace_hitl.model.rules import Rule, RuleSet
from ace_hitl.policy.judge.places import Place
from ace_hitl.policy.matching import WORKTREE
from ace_hitl.policy.shell.reading import read_line
from ace_hitl.policy.shell.syntax import Command, NotUnderstoodError


def exact_rules(
    policy: RuleSet, place: Place, cwd: str, line: str, commands: Sequence[Command]
) -> list[Rule | None]:
    """For each command: a rule for the whole line, or for that command standing alone."""
    folder = place.below_top(cwd)
    found: list[Rule | None] = [None] * len(commands)
    for rule in policy.of("allow", "command"):
        if not rule.exact_in or rule.exact_in != folder:
            continue
        text = rule.text.replace(WORKTREE, place.top)
        try:
            named = read_line(text, place.home)
        except NotUnderstoodError:
            continue
        if text.strip() == line.strip() or _meaning(text, named) == _meaning(line, commands):
            return [rule] * len(commands)
        for at, command in enumerate(commands):
            if len(named) == 1 and _is_plain(command) and _bare(command) == _bare(named[0]):
                found[at] = rule
    return found


def _meaning(line: str, commands: Sequence[Command]) -> object:
    """The same for lines that differ only in blanks and quotes."""
    ends = [0, *(command.span[1] for command in commands)]
    between = (line[end : command.span[0]] for end, command in zip(ends, commands, strict=False))
    operators = ["".join(text.replace("\n", ";").split()) for text in between]
    is_plain = all(_is_plain(command) for command in commands)
    return (operators, [*map(_bare, commands)], line[ends[-1] :].strip()) if is_plain else line


def _bare(command: Command) -> Command:
    stdin = _bare(command.stdin) if isinstance(command.stdin, Command) else command.stdin
    return command._replace(span=(0, 0), stdin=stdin)


def _is_plain(command: Command) -> bool:
    """Its words do not depend on the rest of the line."""
    targets = (each.target for each in command.redirections)
    words = (*command.words, *targets, *(each.value for each in command.variables))
    return not any(word.unknowns for word in words)
