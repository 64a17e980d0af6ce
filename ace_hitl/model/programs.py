"""Names of common programs, for masking and for deny rules in a line that is not understood."""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


SHELLS = _names("sh bash dash ash zsh ksh mksh csh tcsh fish")
WRAPPERS = _names(
    "sudo doas su runuser pkexec env xargs parallel timeout nice ionice nohup setsid stdbuf time "
    "watch chroot unshare nsenter flock taskset chrt strace ltrace script busybox caffeinate ssh "
    "command builtin exec eval noglob nocorrect"
)
_FILE_MOVERS = _names("cp mv rm ln install rsync ditto tar unzip cpio chmod chown chgrp trash")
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


def name_of(program: str) -> str:
    """`/usr/bin/RM` is `rm`, as it is on a disk that ignores case."""
    return program.rpartition("/")[2].casefold().removesuffix(".exe")


def is_common_program(word: str) -> bool:
    name = name_of(word)
    return any(
        name in names
        for names in (WRAPPERS, _FILE_MOVERS, _CHANGE_THE_SHELL, _INTERPRETERS, _OTHER_COMMON)
    )
