"""The shell's own commands and variables that change what later words mean, or evaluate text.

Any other command is a program, which cannot change the shell that runs it.
"""

import re
from collections.abc import Sequence

from ace_hitl.policy.shell.syntax import UNKNOWN, NotUnderstoodError, Word


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


FOLLOWED = frozenset({"cd", "export", "unset", "read", "exit", "break", "continue", "source", "."})
"""The reader follows what these do."""

_REFUSED = _names(
    "- alias autoload bg bind bindkey builtin bye chdir compgen complete compopt declare "
    "dirs disable disown echotc echoti emulate enable eval exec fc fg float functions "
    "getln getopts hash history integer jobs let limit local logout mapfile noglob popd "
    "print private pushd pushln r readarray readonly rehash return sched setopt shift "
    "shopt suspend trap typeset unalias unfunction unhash unlimit unsetopt vared zcompile "
    "zformat zle zmodload zparseopts zregexparse zstyle "
)
_CHECKED = frozenset({"set", "printf", "test", "[", "wait", "command"})
_SPECIAL = _names(
    "_ ARGC ARGV0 CDPATH COLUMNS DIRSTACK DIRSTACKSIZE EGID ENV EPOCHREALTIME "
    "EPOCHSECONDS ERRNO EUID EXECIGNORE FIGNORE FPATH FUNCNAME FUNCNEST GID GLOBIGNORE "
    "GLOBSORT GROUPS HISTCHARS HISTCMD HISTFILE HISTFILESIZE HISTSIZE IFS KEYBOARD_HACK "
    "KEYTIMEOUT LINENO LINES LISTMAX LOGCHECK MAILCHECK MAILPATH MODULE_PATH NULLCMD "
    "OLDPWD OPTARG OPTIND PIPESTATUS POSIXLY_CORRECT PPID PROMPT PROMPT2 PROMPT3 PROMPT4 "
    "PS1 PS2 PS3 PS4 PSVAR PWD RANDOM READNULLCMD REPORTMEMORY REPORTTIME SAVEHIST "
    "SECONDS SHELLOPTS SHLVL SRANDOM STTY TIMEFMT TIMEFORMAT TMOUT TMPPREFIX "
    "TRY_BLOCK_ERROR TRY_BLOCK_INTERRUPT TTYIDLE UID USERNAME WATCH aliases argv builtins "
    "cdpath commands dirstack fignore fpath funcfiletrace funcsourcetrace funcstack "
    "functions functions_source functrace galiases histchars history historywords jobdirs "
    "jobstates jobtexts keymaps mailpath manpath module_path modules nameddirs options "
    "parameters patchars path pipestatus prompt psvar reswords saliases signals status "
    "termcap terminfo userdirs usergroups watch widgets "
)
_SPECIAL_PREFIXES = ("BASH", "COMP_", "ZSH_", "ZLE_", "zsh_", "dis_")
_PLAIN_LOCALE = r"|C|POSIX|en_[A-Z]{2}|\w+\.(?i:utf-?8)"
_SET = r"(?:[-+][eux]+ |[-+][eux]*o (?:pipefail|errexit|nounset|xtrace) )*"
_CONVERSION = r"%%|%-?[0-9]*(?:\.[0-9]+)?([sbqcdiuoxXfeg])|(%)"
_COMPARISONS = frozenset({"=", "==", "!=", "-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-nt", "-ot"})
# They only set variables, which the judge of `source` can answer for.
_ENVIRONMENTS = ("/bin/activate", "/.cargo/env")


def check_variable(name: str, value: Word) -> None:
    if not (name.isascii() and name.isidentifier()):
        raise NotUnderstoodError("a variable with an unusual name")
    if name in ("COLUMNS", "LINES") and re.fullmatch(r"[1-9][0-9]{0,3}", value.text):
        return
    # In some encodings, the shell takes a backslash for the end of the character before it.
    if name in ("LANG", "LC_ALL", "LC_CTYPE") and not re.fullmatch(_PLAIN_LOCALE, value.text):
        raise NotUnderstoodError("a locale that is not UTF-8")
    if name in _SPECIAL or name.startswith(_SPECIAL_PREFIXES):
        raise NotUnderstoodError(f"a change to the shell's own variable {name}")


def check_command(words: Sequence[Word], *, may_split: bool) -> None:
    """With `may_split`, some word can turn into several."""
    program, arguments = words[0], words[1:]
    name = program.text
    is_path = "/" in name and all(unknown.quoted for unknown in program.unknowns)
    if program.is_glob or (program.unknowns and not is_path):
        raise NotUnderstoodError("a program whose name is known only when the line runs")
    if not name or name[0] == "%":
        raise NotUnderstoodError("a command with no program")
    if name in _REFUSED:
        raise NotUnderstoodError(f"the shell's own command {name}")
    if not _is_plain(name, arguments, may_split):
        raise NotUnderstoodError(f"an unusual use of {name}")


def _is_plain(name: str, arguments: Sequence[Word], may_split: bool) -> bool:
    texts = [UNKNOWN if word.is_glob else word.text for word in arguments]
    match name:
        case "set":
            return bool(re.fullmatch(_SET, "".join(f"{t.replace(' ', '_')} " for t in texts)))
        case "printf":
            return _is_plain_printf(texts, arguments)
        case "test":
            return not may_split and _is_plain_test(texts)
        case "[":
            return not may_split and texts[-1:] == ["]"] and _is_plain_test(texts[:-1])
        case "exit" | "wait":
            return all(map(is_number, arguments))
        case "break" | "continue":
            return not texts
        case "source" | ".":
            return len(texts) == 1 and texts[0].endswith(_ENVIRONMENTS)
        case "command":
            return texts[:1] in (["-v"], ["-V"]) or _is_program(texts)
    return True


def is_number(word: Word) -> bool:
    if word.text == UNKNOWN:
        return word.unknowns[0].variable in ("?", "#", "$")
    return not word.is_glob and bool(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", word.text))


def _is_program(texts: list[str]) -> bool:
    name = next((text for text in texts if text not in ("-p", "--")), "")
    return not (UNKNOWN in name or name[:1] in "-%" or name in FOLLOWED | _REFUSED | _CHECKED)


def _is_plain_printf(texts: list[str], arguments: Sequence[Word]) -> bool:
    """`-v` and `%n` set variables, and zsh evaluates what it prints as a number."""
    if texts[:1] == ["--"]:
        texts, arguments = texts[1:], arguments[1:]
    elif texts and texts[0][:1] == "-" and texts[0][:2] != "--":
        return False
    if not texts or UNKNOWN in texts[0] or re.search(r"\\(?:0*45|[xuU]0*25)", texts[0]):
        return False
    kinds = [kind or odd for kind, odd in re.findall(_CONVERSION, texts[0]) if kind or odd]
    if "%" in kinds:
        return False
    return all(kind in "sbqc" for kind in kinds) or all(
        is_number(word) or (kinds[at % len(kinds)] in "sbqc" and _is_one_word(word))
        for at, word in enumerate(arguments[1:])
    )


def _is_one_word(word: Word) -> bool:
    is_one_match = word.one_match and not word.unquoted
    return (is_one_match or not word.is_glob) and all(each.quoted for each in word.unknowns)


def _is_plain_test(texts: list[str]) -> bool:
    """`-v` evaluates a subscript and zsh's `-t` a sum, so no operator may be in doubt."""
    if texts[-2:-1] == ["-t"] and texts[-1] in ("0", "1", "2"):
        texts = texts[:-2]
    if any(text in ("-v", "-R", "-t") for text in texts):
        return False
    if not any(UNKNOWN in text for text in texts):
        return True
    match texts[1:] if texts[0] == "!" else texts:
        case [_]:
            return True
        case [operator, _]:
            return bool(re.fullmatch(r"-[a-zA-Z]", operator))
        case [_, operator, _]:
            return operator in _COMPARISONS
    return False
