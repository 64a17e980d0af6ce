"""Programs that run their arguments or change the shell, so that a prefix says too little."""

import re
from collections.abc import Sequence


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


SHELLS = _names("sh bash dash ash zsh ksh mksh csh tcsh fish")
WRAPPERS = _names(
    "sudo doas su runuser pkexec env xargs parallel timeout nice ionice nohup setsid stdbuf time "
    "watch chroot unshare nsenter flock taskset chrt strace ltrace script busybox caffeinate ssh "
    "command builtin exec eval noglob nocorrect"
)
FILE_MOVERS = _names("cp mv rm ln install rsync ditto tar unzip cpio chmod chown chgrp trash")
_CHANGE_THE_SHELL = _names(
    ". source export declare typeset local readonly unset set shopt alias unalias hash enable trap "
    "let read readarray mapfile getopts wait pushd popd chdir umask ulimit fc history bind "
    "complete compgen jobs setopt autoload"
)
_INTERPRETERS = SHELLS | _names(
    "python pypy node deno bun perl ruby php lua awk gawk mawk pwsh powershell cmd osascript "
    "npx bunx uvx"
)
_OTHER_COMMON = _names(
    "git gh make npm pnpm yarn pip cargo go docker podman kubectl helm terraform pulumi ansible "
    "aws gcloud az heroku fly vercel curl wget nc scp dd shred rmdir unlink truncate touch tee sed "
    "find kill pkill killall reboot shutdown halt poweroff init systemctl service launchctl mount "
    "umount crontab at passwd userdel apt brew psql mysql dropdb open exit rake rails just"
)
_LAUNCHERS = {
    "run": _names("uv poetry pipenv pdm hatch pipx conda rustup"),
    "exec": _names("npm pnpm yarn bundle mise direnv"),
    "exe": _names("npm"),
    "x": _names("npm bun mise"),
    "dlx": _names("pnpm yarn"),
}
_RUNNING_OPTIONS = {
    "find": r"-(exec|ok|delete|fprint|fls)",
    "fd": r"--exec|-[a-zA-Z]*[xX]",
    # These set or evaluate a variable, which may be PATH.
    "printf": r"-v|.*%[^a-zA-Z]*[hjlLtz]*n",
    "test": r"-[vR]$",
    # An agent that may ask must not thereby answer, or add rules.
    "ace-hitl": r"(update|answer|deliver|edit|inbox|drill|mcp|hook|init|save|import|trust)$",
}


def name_of(program: str) -> str:
    """`/usr/bin/RM` is `rm`, as it is on a disk that ignores case."""
    return program.rpartition("/")[2].casefold().removesuffix(".exe")


def is_common_program(word: str) -> bool:
    name = name_of(word)
    return any(
        name in names
        for names in (WRAPPERS, FILE_MOVERS, _CHANGE_THE_SHELL, _INTERPRETERS, _OTHER_COMMON)
    )


def is_runner(words: Sequence[str]) -> bool:
    return not may_ride(words, 1)


def may_ride(words: Sequence[str], named: int) -> bool:
    """Whether the first `named` words settle what runs, whatever the rest and the input are."""
    name = name_of(words[0])
    if name in WRAPPERS or name in _CHANGE_THE_SHELL:
        return False
    if option := _RUNNING_OPTIONS.get(name):
        return not any(re.match(option, word) for word in words[1:])
    verb = next((at for at in range(1, len(words)) if name in _LAUNCHERS.get(words[at], ())), 0)
    if verb == 1 or (verb == 2 and words[1] == "tool"):
        run = words[verb + 1 :]
        return named > verb + 1 and run[0][:1] != "-" and may_ride(run, named - verb - 1)
    if verb and words[1].startswith("-"):
        return False  # Which words are the options' values is not known.
    if name.rstrip("0123456789.") in _INTERPRETERS:
        script = 2 if name.startswith("py") and "-m" in words[1:2] else 1
        return named > script and not words[script].startswith(("-", "+", "/dev/"))
    return True
