"""Finds the credentials in a text, and nothing that a shell would run.

People approve from masked text, so three things hold:

1. What is found has no space, quote or operator. It cannot end one word or command and begin
   another. Only a value whose quotes are certain is taken whole.
2. A variable's value is left if the text runs that variable.
3. A word that could be a program or its operand is left, unless it looks generated.

Several words go as one value only where a shell would run none of them: see `_words`.

Each pattern begins only where a word does and never gives back, so the time is linear.
"""

import re
from collections.abc import Iterator
from functools import cached_property

from ace_hitl.model.programs import is_common_program
from ace_hitl.model.secret_files import is_secret_file
from ace_hitl.model.shell_text import (
    NEAR,
    ShellText,
    Span,
    is_within,
    joined,
    quoting_of,
    runs_its_operands,
)

_INERT = r"\w!#%*+,./:=?@^~\-"
_VALUE = re.compile(rf"[{_INERT}]++")
_VALUE_IN_SINGLE_QUOTES = re.compile(rf"(?>[{_INERT}]++|\$(?![({{\[]))++")
_PHRASE = re.compile(rf"""'[{_INERT} $&;|<>()\[\]{{}}]*+'|"[{_INERT} $&;|<>()\[\]{{}}]*+\"""")
_WORDS = re.compile(rf"[{_INERT}]++(?> (?!#)[{_INERT}]++)++")
# After each operator comes an assignment, or a word that is unlike a program's name.
_JOINED = re.compile(
    rf"[{_INERT}]++(?>[&;|]\w++=[{_INERT}]*+|&\w++@[{_INERT}]++"
    r"|[&;| ](?=[A-Za-z!%@^]*+\d)(?![A-Za-z][a-z\d]*+(?![A-Z!#%@^]))[\w!#%@^]++)++"
)
_EXPANSION = re.compile(r"\$[({\[]|[`\n]|[<>]\(")
_SHAPE = re.compile(
    r"(?:(?<![A-Za-z0-9])|(?<=\\[nt]))(?:"
    r"(?:gh[pousr]_|github_pat_|gl(?:pat|dt|rt|ptt)-|xox[abeoprs]-|xapp-|[sr]k_(?:live|test)_"
    r"|whsec_|sk-(?:ant-|proj-)?|npm_|pypi-|hf_|do[opr]_v1_|shp(?:at|ss|ca)_|AIza|GOCSPX-|tk_"
    r"|lin_api_|AGE-SECRET-KEY-|hitl_)([A-Za-z0-9_-]{10,}+)"
    r"|(?:SG|ya29|hv[sb])\.([A-Za-z0-9_.-]{20,}+)"
    r"|A[KS]IA([A-Z0-9]{16})(?![A-Za-z0-9])"
    r"|(?<![_-])eyJ([A-Za-z0-9_-]{8,}+\.[A-Za-z0-9_.-]{8,}+)"
    r"|(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([A-Za-z0-9_/-]{16,}+)"
    r")"
)
_URL = re.compile(rf"://[\w%+.~@-]*+:(?=[{_INERT}])|://(?=[\w-]{{20,}}+@)")
_REST_OF_A_PASSWORD = re.compile(r"""[$&;(\[{][^\s/@'"]{0,200}+@""")
_USER = re.compile(r"""(?<!\S)(?:-u ?|--(?:proxy-)?user[ =])['"]?[\w%+.@-]*+:(?!\d++\s|//)['"]?""")
_SHORT_OPTION = re.compile(
    r"""(?:\b(?:mysql\w{0,5}|mariadb)\b[^\n;&|]{0,200}? -p"""
    r"""|(?:\bsshpass|\blogin\b[^\n;&|]{0,200}?) -p ?|\bredis-cli\b[^\n;&|]{0,200}? -a )['"]?"""
)
_LABEL = re.compile(
    r"""(?<![\w.-])(?P<name>[\w.-]++)(?:\\?['"])?"""
    r"""(?P<sign>=|[ \t]++:?=[ \t]++|:=|:[ \t]*+|[ \t]++)(?![=>])(?=(?P<mark>\\?['"]|))"""
)
_OPTION = re.compile(r"--\w")
_SCHEME = re.compile(r"(?i)(?:bearer|basic|token|digest|negotiate|ntlm|api-?key|bot|key)[ \t]++")
_COOKIE = re.compile(r"; ?[\w.-]++=")
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_KEY_LINE = re.compile(r"(?>\r?\n|\\n|[ \t>])++[+-]?(?:[A-Z][\w-]++: [\w,-]++|([A-Za-z0-9+/=]++))")
_KEY_END = re.compile(r"[\s\\n>+-]{1,20}END ")
_NAME_PART = re.compile(r"[A-Z]++(?![a-z])|[A-Z]+(?=[A-Z][a-z])|[A-Z]?[a-z]++")
_LONG_WORD = re.compile(r"(?<![\w+/=-])[\w+/=-]{16,}+")
_LONE_WORD = re.compile(r"(?m)^[ +-]?([\w!@%*^][\w!#@%*^+-]{7,}+)\r?$")
_BEFORE_A_KEY = re.compile(r"""[ \t>+#-]*+(?:(?:export|const|let|var|ENV|ARG) )?['"]?""")
_AFTER_A_VALUE = re.compile(r"""['",;]*+[ \t\r]*+(?:$|\n|\#)""")

_SECRET = re.compile(
    r"(?:token|secret|password|passwd|passphrase|credentials?|(?:api|access|secret|private)key)$"
    r"|^(?:authorization|cookie|bearer)$"
)
_KINDS_OF_KEY = re.compile(
    "api|access|private|secret|signing|encryption|master|license|auth|account|client|app|session"
)
_OTHER_KEYS = re.compile("public|pub|sort|cache|primary|foreign|partition|idempotency|host|hot")
# A name with such an ending says where a credential is, or what gets it.
_NO_CREDENTIAL = re.compile(
    "files?|path|dir|folder|url|uri|endpoint|host|name|id|ids|type|kind|count|length|len|size|limit"
    "|ttl|usage|header|prefix|field|env|var|stdin|mode|policy|store|provider|required|enabled"
    "|command|cmd|helper|process|program|script|exec|bin|hook|shell|ref|arn|at|expiry|budget"
)
_NAMES_A_PROGRAM = re.compile(
    r"(?i)(?:command|cmd|helper|process|program|script|exec|bin|hook|shell|askpass|path|preload"
    r"|options|opts|flags|editor|visual|pager|browser|ssh|bash_env|startup)$|^(?:env|cc|cxx)$"
)
_KEYWORD = re.compile(
    r"(?i)true|false|yes|no|on|off|null|nil|none|undefined|str|string|int|bool|boolean|number|bytes"
    r"|any|required|optional|write|read|include|omit|inherit|\d{1,3}|[\W_]+"
)
_PATH = re.compile(r"[-~/]|\.\.?(?:/|$)|.*/\.\.(?:/|$)|\w+://")

_TAKES_A_PAIR = re.compile(r"(?: -e|--env|--build-arg|--from-literal|--data-urlencode)[ =]$")
_QUOTED_URL = re.compile(r"""(?:\w++=)?[\w+:]++//[\w%+.~@-]*+:([^'"/@\n]++)@[\w.\[-]""")
_FILE_IN_A_DIFF = re.compile(
    r"(?m)^(?:(?:\+\+\+|---|\*\*\* (?:Add|Update|Delete) File:) ([^\t\n]++)|[^-+ @\\\n])"
)
_WRITES = re.compile(r"""(?:>|\btee(?: -a)? )[ \t]*+['"]?([^\s'";&|<>]++)""")
_ECHO = re.compile(r"\b(?:echo|printf) [^\n;&|>]*+")
_TAKES_STDIN = re.compile(r"stdin|with-token|passphrase-fd|chpasswd|secret|login|sudo")
_HAS_WORDS = re.compile(r"(?i)(?:password|passwd|passphrase|(?<![a-z])(?:pass|pwd|secret))$")
_PLAIN_WORD = r"[\w!#%*+@^][\w!#%*+@^-]*+"
_PLAIN_WORDS = re.compile(rf"{_PLAIN_WORD}(?>\.\w++| (?!#){_PLAIN_WORD}){{0,100}}+")
_PROSE = re.compile(r"[ \t>*-]*+(?>[A-Za-z']++[,.:]? )*+")
_END_OF_A_CLAUSE = re.compile(r"[.,](?:\s|$)|[ \t\r]*+(?:$|\n)")
_SENTENCE_WORD = re.compile(
    r"(?i)\b(?:i|it|we|you|they|this|that|the|is|are|was|has|have|be|must|should|can|will|not|no|to"
    r"|see|ask|try|use|please|too|in|from|expired|invalid|wrong|bad|incorrect|missing|empty|failed"
    r"|error|denied|changed|unchanged|required|ok|yes)\b"
)
_SOURCES = re.compile(
    r"(?i)\.envrc|(?<![\w.-])(?:source|eval|xargs|(?:ba|da|z|k)?sh)(?![\w.=-])|(?<![^\s;&|(])\. "
)
_SAID_BEFORE = ("bearer", "token", "password")
_LONGEST, _LONGEST_PROSE = 4096, 400


def find(text: str, *, is_command: bool, secret_file: str) -> list[Span]:
    """In order, and none within another."""
    return joined(_Text(text, is_command, secret_file).spans())


def _is_secret_name(name: str) -> bool:
    parts = [part.lower() for part in _NAME_PART.findall(name[-NEAR:])]
    own = len(_NAME_PART.findall(name[-NEAR:].rpartition(".")[2]))
    if not own or _NO_CREDENTIAL.fullmatch(parts[-1]):
        return False
    if any(map(_SECRET.search, parts[-own:])):
        return True
    before = parts[-2] if parts[1:] else ""
    if parts[-1] == "key" and before:
        return bool(
            _KINDS_OF_KEY.fullmatch(before)
            or (name.isupper() and not _OTHER_KEYS.fullmatch(before))
        )
    return parts[-1] in ("pass", "pwd", "pw", "pat", "auth") and bool(before or name[0] == "_")


def _looks_generated(value: str) -> bool:
    """Unlike the name of a program or a file."""
    runs = re.findall(r"[A-Za-z0-9]{8,}+", value)
    mixed = (run for run in runs if not run.isalpha() and not run.isdigit())
    capitals = sum(map(str.isupper, value)) / max(len(value), 1)
    is_base64 = len(value) >= 32 and 0.25 < capitals < 0.75 and not re.search("[._]", value)
    return is_base64 or (len(value) >= 16 and sum(map(len, mixed)) >= 8)


def _is_literal(value: str) -> bool:
    """A path or an option says what is acted on. A key in base64 may begin like one."""
    is_base64 = len(value) >= 32 and _looks_generated(value) and not value.islower()
    is_path = _PATH.match(value) and not (is_base64 and re.fullmatch(r"[A-Za-z0-9+/=]+", value))
    return not (is_path or _KEYWORD.fullmatch(value))


class _Text(ShellText):
    def __init__(self, text: str, is_command: bool, secret_file: str):
        super().__init__(text)
        self._is_command, self._secret_file = is_command, secret_file

    def spans(self) -> Iterator[Span]:
        yield from self._shapes()
        yield from self._private_keys()
        yield from self._passwords()
        yield from self._labelled()
        yield from self._quoted_urls()
        if _TAKES_STDIN.search(self.text):
            from ace_hitl.model.piped_passwords import piped_passwords

            yield from (s for s in piped_passwords(self) if _is_literal(self.text[s[0] : s[1]]))
        for start, end in self._secret_files:
            for word in _LONG_WORD.finditer(self.text, start, end):
                bare = word[0].lstrip("+-")
                if "=" not in bare.rstrip("=") and _looks_generated(bare) and _is_literal(bare):
                    yield word.end() - len(bare), word.end()
            lines = _LONE_WORD.finditer(self.text, start, end)
            yield from (line.span(1) for line in lines if any(map(str.isdigit, line[1])))

    def _shapes(self) -> Iterator[Span]:
        """The prefix stays, and says what kind of token it was."""
        for found in _SHAPE.finditer(self.text):
            group = found.lastindex or 0
            is_distinct = group > 1 or found[0].startswith(("gh", "xox", "glpat", "AIza", "sk-ant"))
            if is_distinct or _looks_generated(found[1]) or re.search(r"[^\W_]{16}", found[1]):
                yield found.span(group)

    def _private_keys(self) -> Iterator[Span]:
        at = 0
        while opening := _PRIVATE_KEY.search(self.text, at):
            at, follows_data = opening.end(), False
            while line := _KEY_LINE.match(self.text, at):
                at = line.end()
                if not (data := line[1]):
                    continue
                is_last = follows_data and _KEY_END.match(self.text, at)
                if not (data.islower() or (len(data) < 16 and not is_last)):
                    yield line.span(1)
                elif not is_last:
                    break
                follows_data = True

    def _passwords(self) -> Iterator[Span]:
        text = self.text
        for found in _URL.finditer(text):
            slash = text.find("/", found.end(), found.end() + _LONGEST)
            value = self._word(found.end(), found.end() + _LONGEST if slash < 0 else slash)
            password = re.split(r"[?#](?![^@?#=]*@)", value, maxsplit=1)[0].rpartition("@")[0]
            if not password and _REST_OF_A_PASSWORD.match(text, found.end() + len(value)):
                password = value if _is_literal(value) else ""
            yield found.end(), found.end() + len(password)
        for pattern in (_USER, _SHORT_OPTION):
            for found in pattern.finditer(text):
                value = self._word(found.end(), found.end() + _LONGEST)
                is_own_word = found[0].rstrip("'\"").endswith(" ")
                is_safe = not (is_own_word and self.follows_a_runner(found.start()))
                is_owner = pattern is _USER and (value.isdecimal() or value in ("root", "nogroup"))
                is_safe = _looks_generated(value) or (
                    is_safe and not self.is_evaluated(found.end())
                )
                if whole := not is_owner and self._rest_of_argument(found.end()):
                    yield whole
                elif is_safe and _is_literal(value) and not is_owner:
                    yield found.end(), found.end() + len(value)

    def _quoted_urls(self) -> Iterator[Span]:
        for start, end in self.quoting.quotes.items() if "://" in self.text else ():
            url = _QUOTED_URL.match(self.text, start + 1, end)
            if url and self._is_data(*url.span(1)) and not re.search("[?#].*=", url[1]):
                yield url.span(1)

    def _rest_of_argument(self, start: int) -> Span | None:
        """As of `-p'a b'` or `-u 'bob:a&b'`, where the quote begins no earlier than the word."""
        opening = self.opening_of(start)
        if opening is None or start - opening > NEAR or " " in self.text[opening:start]:
            return None
        end = self.quoting.quotes[opening] - 1
        return (start, end) if self._is_data(start, end) else None

    def _is_data(self, start: int, end: int) -> bool:
        """Whether this quoted text gets to its program as it stands, and no shell reads it."""
        if end - start > _LONGEST or not (value := self.text[start:end]):
            return False
        if _EXPANSION.search(value) or ("$" in value and self.quote_around(start) == '"'):
            return False
        return _is_literal(value) and not (self.loses_quotes(start) or self.is_evaluated(start))

    def _whole_argument(self, label: re.Match[str]) -> Span | None:
        """As of `--password 'a b'`, `-e 'PASSWORD=a b'` or `'{"password": "a b"}'`."""
        text, name, start = self.text, label["name"], label.end() + len(label["mark"])
        opening = self.opening_of(start)
        if opening is None or set(self.uses.get(name, ())) - {"credential"}:
            return None
        if opening == label.end():
            is_named = label["sign"] == "=" or (_OPTION.match(name) and name != "--secret")
            return self._rest_of_argument(start) if is_named else None
        if opening == label.start() - 1 and label["sign"] == "=":
            is_pair = _OPTION.match(name) or _TAKES_A_PAIR.search(text, opening - 20, opening)
            return self._rest_of_argument(start) if is_pair else None
        if opening == label.start() - 1 and text.endswith((" -H ", " --header "), 0, opening):
            end = self.quoting.quotes[opening] - 1
            has_parts = name.lower().endswith(("authorization", "cookie"))
            return (start, end) if not has_parts and self._is_data(start, end) else None
        if text.startswith(("'{", "'[{"), opening) and text[label.start() - 1] == '"':
            end = text.find('"', start, min(start + _LONGEST, self.quoting.quotes[opening]))
            is_json = label["mark"] == '"' and end > 0 and text[end + 1] in ",} "
            return (start, end) if is_json and self._is_data(start, end) else None
        return None

    def _labelled(self) -> Iterator[Span]:
        """What follows a name that says that it is secret."""
        text, reached = self.text, 0
        for label in _LABEL.finditer(text):
            if label.start() < reached or not (name := self._secret_name(label)):
                continue
            is_content = self._is_content(label)
            whole = self._whole_quote(label, is_content) or self._whole_argument(label)
            if whole := whole or self._words(label, name, is_content):
                reached = whole[1]
                yield whole
                continue
            start = label.end() + len(label["mark"])
            if scheme := name.lower().endswith("authorization") and _SCHEME.match(text, start):
                start = scheme.end()
            word = self._word(start, len(text), is_content)
            if is_content and not (self._is_command or label["mark"]):
                word = self._rest_of_setting(label, start) or word
            value = word if label["mark"] else word.rstrip(",.:")
            if not (value and (_is_literal(value) or (is_content and "://" in value))):
                reached = start + len(word) if len(word) > _LONGEST else reached
                continue
            reached = start + len(word)
            is_cookie = name.lower().endswith("cookie") and label["sign"][0] == ":" and "=" in value
            is_certain = is_content or bool(scheme) or is_cookie
            if self._is_credential(label, name, value, start, is_certain):
                yield start, start + len(value)
            while is_cookie and (more := _COOKIE.match(text, reached)):
                reached = more.end() + len(word := self._word(more.end(), len(text)))
                if _looks_generated(word) and _is_literal(word):
                    yield more.end(), reached

    def _words(self, label: re.Match[str], name: str, is_content: bool) -> Span | None:
        """A value of plain words with no quotes, where none of them is a command."""
        if not (is_content or _HAS_WORDS.search(name)) or self.is_evaluated(label.end()):
            return None
        if not (found := _PLAIN_WORDS.match(self.text, label.end())):
            return None
        words, sign = found[0].split(), label["sign"]
        if set(self.uses.get(name, ())) - {"credential"} or _KEYWORD.fullmatch(words[0]):
            return None
        if sign == "=":
            is_value = is_content and words[1:] and self._is_setting(label, words[1], found.end())
        else:
            is_value = sign[0] == ":" and sign[1:].isspace() and self._is_stated(label, found)
        return found.span() if is_value else None

    def _is_setting(self, label: re.Match[str], second_word: str, end: int) -> bool:
        """A shell that read `A=two words` would run `words`, but for an `export` before it."""
        start = label.start()
        is_line = self._begins_line(start) and _AFTER_A_VALUE.match(self.text, end)
        if not (is_line or self.quoting.quotes.get(start - 1) == end + 1):
            return False
        if self.text.endswith("export ", 0, start):
            return True
        is_word = re.fullmatch(r"[A-Za-z]++|.*[A-Z].*|\d++", second_word)
        return bool(is_word) and not (is_common_program(second_word) or self._may_be_sourced)

    @cached_property
    def _may_be_sourced(self) -> bool:
        return ".envrc" in self._secret_file.lower() or bool(_SOURCES.search(self.text))

    def _is_stated(self, label: re.Match[str], value: re.Match[str]) -> bool:
        """After `password:` in YAML or prose. To a shell, these words would only be arguments."""
        text, start = self.text, label.start()
        if self._begins_line(start) and _AFTER_A_VALUE.match(text, value.end()):
            is_key = label["name"].islower() or label["name"].isupper()
            return " " in value[0] and (is_key or not _SENTENCE_WORD.search(value[0]))
        line = self.line_start(start)
        if self._is_command or start - line > _LONGEST_PROSE or self.follows_a_runner(start):
            return False
        is_prose = _PROSE.fullmatch(text, line, start) and _END_OF_A_CLAUSE.match(text, value.end())
        if not is_prose or line == start or label["name"].lower() == "secret":
            return False
        before = text[line:start].split()[-1:]
        is_fault = before and before[0].lower() in ("invalid", "wrong", "bad", "incorrect")
        return not (is_fault or label["name"] == "PASS" or _SENTENCE_WORD.search(value[0]))

    def _rest_of_setting(self, label: re.Match[str], start: int) -> str | None:
        """In a secret file. One such as `.envrc` is also run, where `A=x y` and `A=x&y` run y."""
        if not self._begins_line(label.start()):
            return None
        found = (_JOINED if label["sign"] == "=" else _WORDS).match(self.text, start)
        return found[0] if found and _AFTER_A_VALUE.match(self.text, found.end()) else None

    def _secret_name(self, label: re.Match[str]) -> str | None:
        before = self.text[label.start() - 1 : label.start()]
        name = label["name"][before == "\\" :]  # As in JSON's `\nTOKEN=`.
        is_label = label["sign"].strip() or _OPTION.match(name) or name.lower() in _SAID_BEFORE
        if before in ("/", "$"):
            return None
        if not is_label:  # As in `aws configure set`.
            is_setting = "_" in name and _LONG_WORD.match(self.text, label.end())
            return name if is_setting and _is_secret_name(name) else None
        if label["sign"] == "=" and name in ("KEY", "PASS", "AUTH"):
            return name
        return name if self._is_content(label) or _is_secret_name(name) else None

    def _is_content(self, label: re.Match[str]) -> bool:
        """A setting in a secret file, unless it names a program."""
        is_inside = is_within(self._secret_files, label.start())
        return is_inside and not _NAMES_A_PROGRAM.search(label["name"][-NEAR:])

    def _whole_quote(self, label: re.Match[str], is_content: bool) -> Span | None:
        text, start = self.text, label.end()
        if not label["mark"]:
            return None
        if start in self.quoting.assigned:
            end = self.quoting.quotes[start]
        elif (is_content or not self._is_command) and self._begins_line(label.start()):
            if not (phrase := _PHRASE.match(text, start)):
                return None
            end = phrase.end()
            is_closing = self.quote_around(start) is not None and not is_content
            if is_closing or not _AFTER_A_VALUE.match(text, end):
                return None
            is_whole = self._secret_file or start in self._quotes_in_files
            if not is_whole and re.search("[&;|<>()]", phrase[0]):
                return None
        elif is_content and (phrase := _PHRASE.match(text, start)):
            end = phrase.end()  # As in `echo 'A="b c"' >> .env`.
            if self.quoting.quotes.get(label.start() - 1) != end + 1:
                return None
        else:
            return None
        value, is_double = text[start + 1 : end - 1], text[start] == '"'
        if _EXPANSION.search(value) or ("$" in value[: 1 if is_content else None] and is_double):
            return None
        uses = self.uses.get(label["name"], ())
        is_quiet = all(use == "credential" for use in uses)
        is_plain = is_quiet and value and _is_literal(value) and not self.is_evaluated(start)
        return (start + 1, end - 1) if is_plain else None

    def _is_credential(
        self, label: re.Match[str], name: str, value: str, start: int, is_certain: bool
    ) -> bool:
        text, sign, end = self.text, label["sign"], start + len(value)
        uses = self.uses.get(name, ())
        if "command" in uses:
            return False
        is_code = text[end : end + 1] in ("(", "[") or re.fullmatch(r"[a-z_]+(\.\w+)+", value)
        if is_code and not (label["mark"] or is_certain or name.isupper()):
            return False
        if _looks_generated(value):
            return True
        if "other" in uses or self.is_evaluated(start):
            return False
        if sign == "=" and start <= label.end() + 2:
            return is_certain or name.isupper() or value.lower() != name.lower()
        is_own_word = sign != sign.strip() or start > label.end() + 2
        if is_own_word and self._could_be_operand(label, start):
            return False
        return is_certain or self._reads_as_one(label, name, value, end)

    def _reads_as_one(self, label: re.Match[str], name: str, value: str, end: int) -> bool:
        """And not as prose, such as `invalid token: expired`."""
        text, sign = self.text, label["sign"]
        if name.startswith("--"):
            return not (name == "--secret" and value.isalpha())  # Often an option with no value.
        if not sign.strip():
            return name.lower() == "bearer" and not value.isalpha()
        if label["mark"] and text.startswith(label["mark"], end):
            return True
        is_alone = self._begins_line(label.start()) and _AFTER_A_VALUE.match(text, end)
        is_header = label.start() - 1 in self.quoting.quotes and text[end : end + 1] in "'\""
        if sign[0] == ":" and sign[1:].isspace() and (is_alone or is_header):
            return True
        return len(value) >= 6 and any(map(str.isdigit, value)) and not value.isdigit()

    def _word(self, start: int, end: int, is_content: bool = False) -> str:
        is_quoted = self.quote_around(start) == "'" and not self.follows_a_runner(start)
        is_unexpanded = is_quoted or (is_content and not self._is_command)
        if self.text.startswith("$", start):
            return ""
        found = (_VALUE_IN_SINGLE_QUOTES if is_unexpanded else _VALUE).match(self.text, start, end)
        return found[0] if found else ""

    def _could_be_operand(self, label: re.Match[str], value_at: int) -> bool:
        """As the last word of `sudo -p password: reboot`."""
        start = label.start()
        if not self.follows_a_runner(start) or self.quoting.quotes.get(start - 1, 0) > label.end():
            return False
        words = self.text[max(0, start - NEAR) : start].rstrip("\\'\"").split()
        if not words or runs_its_operands(words[-1]):
            return True
        if words[-1] in ("-H", "--header", "--header=") or (words[-1] == "--" and "run" in words):
            return False
        has_scheme = value_at > label.end() + len(label["mark"])
        return not ((has_scheme or label["name"].startswith("--")) and words[-1][0] != "-")

    def _begins_line(self, at: int) -> bool:
        start = self.line_start(at)
        return at - start < NEAR and bool(_BEFORE_A_KEY.fullmatch(self.text, start, at))

    @cached_property
    def _quotes_in_files(self) -> set[int]:
        """Where each begins, for a shell that reads the secret file."""
        files = ((start, quoting_of(self.text[start:end])) for start, end in self._secret_files)
        return {start + at for start, quoting in files for at in quoting.quotes}

    @cached_property
    def _secret_files(self) -> list[Span]:
        """Where the text is the content of one. In a command, a diff's header could be a trick."""
        text = self.text
        if self._secret_file:
            return [(0, len(text))]
        spans = [found.span() for found in _ECHO.finditer(text) if self._redirects(found.end())]
        written: dict[int, bool] = {}
        for line, start, end in self.quoting.heredocs if "<<" in text else ():
            if line not in written:
                written[line] = any(map(is_secret_file, _WRITES.findall(text, line, start)))
            spans += [(start, end)] * written[line]
        opened = None
        for header in () if self._is_command else _FILE_IN_A_DIFF.finditer(text):
            if header[1] and is_secret_file(header[1].strip('"\r')):
                opened = header.end() if opened is None else opened
            elif opened is not None and not header[0].startswith(("+++ /dev/null", "--- ")):
                spans.append((opened, header.start()))
                opened = None
        return joined(spans if opened is None else [*spans, (opened, len(text))])

    def _redirects(self, at: int) -> bool:
        """To a secret file."""
        written = _WRITES.match(self.text, at + self.text.startswith(">>", at))
        return bool(written and is_secret_file(written[1]))
