"""What is known of a shell at one point of a line, whichever way it got there."""

from typing import NamedTuple

from ace_hitl.policy.shell.expanding import inherited, vague
from ace_hitl.policy.shell.syntax import NotUnderstoodError, Variable, Word

MOST_WAYS = 32
MOST_VARIABLES = 64


class State(NamedTuple):
    """`variables` are those that the line has set. One that `has_exited` runs nothing more."""

    folders: tuple[tuple[Word, ...], ...] = ((),)
    variables: tuple[Variable, ...] = ()
    has_exited: bool = False

    def get(self, name: str) -> Variable | None:
        return next((variable for variable in self.variables if variable.name == name), None)

    def value_of(self, name: str) -> Word:
        variable = self.get(name)
        return variable.value if variable else inherited(name)

    def setting(self, *variables: Variable) -> "State":
        by_name = {variable.name: variable for variable in (*self.variables, *variables)}
        if len(by_name) > MOST_VARIABLES:
            raise NotUnderstoodError(f"more than {MOST_VARIABLES} variables")
        return self._replace(variables=tuple(by_name.values()))

    def entering(self, folder: Word) -> "State":
        stale = (each._replace(value=elsewhere(each.value)) for each in self.variables)
        return self.setting(*stale)._replace(folders=tuple((*way, folder) for way in self.folders))


class Outcome(NamedTuple):
    """The state after a command, by its exit status."""

    succeeded: State
    failed: State


def elsewhere(value: Word) -> Word:
    """After a `cd`, a loop's glob and a copy of `$PWD` no longer mean what they did."""
    is_stale = value.is_glob or any(each.variable in ("PWD", "OLDPWD") for each in value.unknowns)
    return vague(value) if is_stale else value


def either(first: State, *others: State) -> State:
    for other in others:
        if first.has_exited != other.has_exited:
            first = other if first.has_exited else first
        elif first is not other:
            first = _merged(first, other)
    return first


def _merged(first: State, second: State) -> State:
    folders = tuple(dict.fromkeys(first.folders + second.folders))
    if len(folders) > MOST_WAYS:
        raise NotUnderstoodError(f"cd commands that can end in more than {MOST_WAYS} folders")
    exported = {each.name for each in first.variables + second.variables if each.exported}
    variables = []
    for name in dict.fromkeys(each.name for each in first.variables + second.variables):
        one, other = first.value_of(name), second.value_of(name)
        variables.append(
            Variable(name, one if one == other else vague(one, other), name in exported)
        )
    return State(folders, (), first.has_exited).setting(*variables)
