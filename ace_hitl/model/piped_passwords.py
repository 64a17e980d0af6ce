"""Finds the literal passwords that a command gives to a program on its standard input.

An input may just as well be a script: `echo reboot | sudo -S sh`. So a value is taken only if its
reader is known to run no input, or if the value is one word that no program is called.
"""

import re
from collections.abc import Iterator

from ace_hitl.model.programs import is_common_program
from ace_hitl.model.shell_text import ShellText, Span

_BARE = r"[\w!%+,./:=@^~][\w!#%*+,./:=?@^~-]*+"
_VALUE = (
    r"""(?:'(?P<single>[^'\\\n]{1,4096}+)(?:\\n)?'|"(?P<double>[^"$`\\\n]{1,4096}+)(?:\\n)?"|"""
    rf"(?P<bare>{_BARE}(?: {_BARE}){{0,30}}+))"
)
_PRINTED = re.compile(
    r"""(?<![\w./-])(?:echo(?: -[ne]{1,2})?|printf(?: ['"]?%s(?:\\{1,2}n)?['"]?)?) ++"""
    rf"{_VALUE}[ \t]*+(?:\\\n[ \t]*+)?\|(?!\|)\s{{0,40}}+"
)
_HERE_STRING = re.compile(rf"<<<[ \t]*+{_VALUE}(?![^\s;&|)`'\"])")
_COMMAND = re.compile(r"(?>&>|[<>][&|]|[^\n;&|\\]|\\\n|\\.){0,400}+(?![^\n;&|])")
_SHARES_ITS_INPUT = re.compile(r"\((?!whoami\))|`|::=")
_READS_A_PASSWORD = re.compile(
    r"\s--(?:(?:password|passphrase|token)-stdin|with-token|passphrase-fd[ =]0)\b|\bchpasswd\b"
    r"|\b(?:login|passwd)\b.* --stdin\b|\bsecret (?:set|put|create)\b|\bvault login -(?!\S)"
    r"|\bsudo(?: -\w++)*? (?:-[A-Za-z]*S[A-Za-z]*+|--stdin)(?!\S)"
)
_RUNS_NO_INPUT = re.compile(
    r"""(?:sudo(?> (?:-[SkEHnv]++|--stdin|-[Sk]*p ?(?:''|"")|-u \w++))*+ ?)?"""
    r"(?:$|(?:docker|podman|buildah|skopeo|nerdctl|oras|cosign|vault) login\b"
    r"|(?:helm|regctl) registry login\b|(?:gh|glab|crane) auth login\b"
    r"|(?:gh|docker|podman|wrangler) secret |(?:gpg(?=.* --passphrase-fd)|systemctl(?!.* edit)"
    r"|passwd|chpasswd|apt|apt-get|dnf|yum|service|mount|umount|mkdir|chown|chmod|rm|mv|ls|touch"
    r"""|true|id|whoami|reboot|shutdown|kill)['")]*+(?!\S))"""
)
_REDEFINES = re.compile(r"\( *\)\s*[{(]|\b(?:function|alias|hash) |\bPATH=")
_NO_PROGRAM = re.compile(r"(?=.*[A-Z!#%@^])(?=.*[\d!#%@^])[\w!#%+@^.-]++|[a-z\d]{24,}+")
_BEFORE_A_COMMAND = re.compile(r"(?:(?<![\\<>])[;&|(]|\s-[a-z]{0,3}c )[ \t]*+$")
_ONE_LINE = re.compile(rf"\t*+({_BARE})\n")
_HEREDOC = re.compile(r"""<<-?[ \t]*+['"]?\w++['"]?""")
_LONGEST_COMMAND = 400


def piped_passwords(shell: ShellText) -> Iterator[Span]:
    text, can_trust_names = shell.text, not _REDEFINES.search(shell.text)
    for (start, end), reader, is_certain in _inputs(shell):
        if not _READS_A_PASSWORD.search(reader := " ".join(reader.replace("\\\n", " ").split())):
            continue
        if "chpasswd" in reader:
            start = text.find(":", start, end) + 1 or end
        is_certain = is_certain and can_trust_names and not _SHARES_ITS_INPUT.search(reader)
        is_data = is_certain and _RUNS_NO_INPUT.match(reader)
        is_word = _NO_PROGRAM.fullmatch(text, start, end) and not is_common_program(text[start:end])
        if (is_data or is_word) and not shell.is_evaluated(start):
            yield start, end


def _inputs(shell: ShellText) -> Iterator[tuple[Span, str, bool]]:
    """Each literal, the command that reads it, and whether it is certainly no more than that."""
    text = shell.text
    for found in _PRINTED.finditer(text):
        span, is_certain = _value(shell, found)
        is_printed = _begins_command(shell, found.start())
        yield span, _command_from(text, found.end()), is_certain and is_printed
    for found in _HERE_STRING.finditer(text):
        (start, end), is_certain = _value(shell, found)
        if found["bare"]:  # Any further word is an argument.
            end = start + len(found["bare"].split()[0])
        after = end if found["bare"] else found.end()
        yield (start, end), _command_around(shell, found.start(), after), is_certain
    for line, start, end in shell.quoting.heredocs:
        if (body := _ONE_LINE.fullmatch(text, start, end)) and start - line < _LONGEST_COMMAND:
            opening = text.find("<<", line, start)
            is_alone = not re.search("<<|[|>]", text[opening + 2 : start])
            word = _HEREDOC.match(text, opening, start)
            reader = _command_around(shell, opening, word.end() if word else start)
            yield body.span(1), reader, is_alone and bool(word)


def _value(shell: ShellText, found: re.Match[str]) -> tuple[Span, bool]:
    kind = found.lastgroup or 0
    start, end = found.span(kind)
    is_quoted = start - 1 in shell.quoting.quotes
    return (start, end), kind == "bare" or is_quoted or bool(re.fullmatch(_BARE, found[kind]))


def _begins_command(shell: ShellText, at: int) -> bool:
    """And is no option's value, as in `sudo -p echo reboot | ...`."""
    if not shell.follows_a_runner(at) or at - 1 in shell.quoting.quotes:
        return True
    return bool(_BEFORE_A_COMMAND.search(shell.text, max(0, at - 20), at))


def _command_from(text: str, at: int) -> str:
    """One that is too long to read gets a `?`, so that it is no known program."""
    if not (found := _COMMAND.match(text, at)):
        return f"? {text[at : at + _LONGEST_COMMAND]}"
    # A text's last backtick opens nothing, as in Markdown.
    is_last = found[0].count("`") == 1 and text.find("`", found.end()) < 0
    return found[0].partition("`")[0] if is_last else found[0]


def _command_around(shell: ShellText, at: int, after: int) -> str:
    """A redirection may stand anywhere in its command, or after a whole group."""
    before = shell.text[max(shell.line_start(at), at - _LONGEST_COMMAND) : at]
    command = re.split(r"(?<![\\<>])[;&|]", before)[-1]
    is_whole = before.count("'") % 2 == before.count('"') % 2 == 0 and not shell.quote_around(at)
    command = f"{command} {_command_from(shell.text, after)}"
    return command if is_whole and ")" not in command else f"? {command}"
