"""What one run of a program does, as values. Making them looks at no file."""

from typing import Literal, NamedTuple

FOUND = "\1"
"""Stands in an argument for each path that `find -exec`, `xargs` or a substitution puts there."""

DIGITS = "00000000"
"""Stands for the digits that a substitution prints, as for a date."""

Kind = Literal[
    "reads",  # Only reads, on this machine.
    "changes",  # Changes files or the repository so that it can be undone.
    "asks",  # One of our own commands for agents.
    "rewrites",  # Can be undone, but not by everyone: a rebase, an amended commit.
    "fetches",  # Reads from a service that the project or the user has set up.
    "runs_project",  # Runs the project's own code: its tests, build, linters and locked packages.
    "unknown",
    "runs_code",  # Inline or downloaded code, or a program that an argument names.
    "credentials",  # Shows, copies or stores one.
    "outward",  # Publishes, sends, or contacts a host that an argument names.
    "destroys",  # Also: changes the machine, or settings outside the worktree.
]

Use = Literal[
    "lists",  # Its name, size or entries, and no content.
    "reads",
    "runs",  # As code or as a tool's settings, so it must be the project's own.
    "mentions",  # A word that may be a path, for a use that the table does not know.
    "creates",  # Only if it is missing, as `mkdir` and `touch` do.
    "edits",  # Keeps what is there: appends, or formats.
    "restores",  # Brings uncommitted work back to the files below it.
    "overwrites",
    "moves",  # Away from here.
    "deletes",
    "cleans",  # Deletes what git does not track.
    "discards",  # Its uncommitted changes.
]
LOSING: tuple[Use, ...] = ("deletes", "cleans", "discards")


class History(NamedTuple):
    """Git's `changes` in these commits, those in their `ancestors` too, the `difference` between
    them, all `files` that they have, or those of them that are `blobs`. A word may also be a path,
    and `--all` is every commit."""

    shows: Literal["changes", "ancestors", "difference", "files", "blobs"]
    words: tuple[str, ...]
    newest: int | None = None


class Search(NamedTuple):
    """Which files below a folder are reached. Leave out a filter that is in doubt.

    `among`: `all` on disk; those `unignored` by git; those `tracked`, in any revision; or the
    tracked ones that are `modified`. With `names`, only files whose name matches one of those
    globs. `skips` are globs for names of files, or with a final `/` of folders, that are left out.
    With `named_if_ignored`, the `names` are reached even if ignored, but not in an ignored folder.
    One that `is_narrowed` takes only some of these, by tests that are not recorded here.
    `history` says which revisions of the tracked files are shown.
    """

    among: Literal["all", "unignored", "tracked", "modified"] = "all"
    hidden: bool = True
    follows_links: bool = False
    names: tuple[str, ...] = ()
    skips: tuple[str, ...] = ()
    named_if_ignored: bool = False
    is_narrowed: bool = False
    history: History | None = None


class PathUse(NamedTuple):
    """With a `search`, the use goes for the files below the path too.

    If the path turns out to be a folder and there are `sources`, as for `cp a b dir`, the use goes
    for their names in it. A path that starts with `:/` is from the top of the repository.
    """

    use: Use
    path: str
    search: Search | None = None
    sources: tuple[str, ...] = ()


class Inner(NamedTuple):
    """A command that the program runs, with the variables that it sets for it.

    `start` is where its words stand among the program's. `found` says where a `FOUND` in them
    comes from: the program's own `paths`, or its standard input.
    """

    words: tuple[str, ...]
    start: int
    variables: tuple[tuple[str, str], ...] = ()
    found: Literal["paths", "stdin"] | None = None


class Behaviour(NamedTuple):
    """`kind` is the worst that these arguments make the program do, apart from `inner` commands
    and a shell's `script`, which are judged by themselves.

    `stake` completes a sentence about the command: `pushes to origin/main`.
    `besides` is what else is at stake, where the files that would be lost take its place.
    `is_aimed` if the words name what is destroyed or where something is sent. A prefix rule with
    such words covers no more of them.
    `named` is how many of the first words a prefix rule must have to allow this run. It reaches to
    the last word that makes the run worse than its program or subcommand plainly is, so it is
    more than all of them where no prefix will do.
    `rule` is the general rule for this run and its like, if one is safe to offer: the program,
    its subcommands and its task, without the options between them. A rule also matches by it.
    `means` has the usual spelling of what was said another way, for deny rules: `--force` for
    `+main`.
    `launched` has the commands behind a launcher such as `uv run`, for deny rules. All else about
    them is already counted here.
    `folders` are changed to, in order, before anything else, as with `git -C`.
    `prints` says what the output can be: hexadecimal or decimal `digits` and the like, with no
    space, slash or leading dash; one `name` that is no option; the working `folder`; the
    repository's `top`; `paths` at or below those in `paths`; or whole lines of its `input`.
    """

    kind: Kind
    stake: str = ""
    named: int = 1
    rule: tuple[str, ...] = ()
    paths: tuple[PathUse, ...] = ()
    inner: tuple[Inner, ...] = ()
    script: str | None = None
    means: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    prints: Literal["digits", "name", "folder", "top", "paths", "input"] | None = None
    launched: tuple[tuple[str, ...], ...] = ()
    besides: str = ""
    is_aimed: bool = False
