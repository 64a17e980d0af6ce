"""Makes up command lines: from a grammar, and then with a few characters changed."""

import random

PROGRAMS = ["one", "two", "no", "eat"]
_NAMES = ["A", "B", "x"]
_WORDS = [
    *("a", "b", "-x", "sub", "k=v", "HEAD~1", "a#b", "é", "'a b'", '"a;b"', "''", '""', "'\"'"),
    *("a\\ b", "\\;", '"a\\"b"', '"a\\.b"', "'a\\'", '"a\nb"', "$'a\\tb'", "'$A'", "\\$A", '"a$"'),
    *("*", "*.txt", "sub/*", "?.txt", "[ab].txt", "'*'*", "a{b,c}", "{1..3}", "{a,b{c,d}}", "{}"),
    *(
        "@{u}",
        "{A}",
        "~",
        "~/a",
        "$HOME",
        '"$HOME/a"',
        "$?",
        "$A",
        '"$A"',
        "$B",
        '"$B"',
        '"$x"',
        "$x",
    ),
    *("${A}b", '"a${x}b"', '"$A$B"', "$UNSET", '"${A:-a}"', "${x%.txt}", "==", "=", "2", '"$@"'),
]
_ODD = [
    *" \t\n\\'\"$`#;&|(){}[]<>*?~=!-:,^%@+/.012ab",
    *(
        "\\\n",
        "\\ ",
        " #",
        "$(",
        "${",
        "$((",
        "$[",
        "<(",
        ">(",
        "=(",
        "<<",
        "<<<",
        "&>",
        ">&",
        ">!",
    ),
    *("&&", "||", "|&", ";;", "\r", "\u00a0", "\u202e", "é", "\nEOF\n", "EOF", "$A", "$x", "''"),
    *(
        "`two`",
        "$(two)",
        "; two ",
        "\ntwo ",
        ":h",
        "[1]",
        "(e:two:)",
        "(N)",
        "=two",
        "<1-5>",
        "**/",
    ),
    *("$=A", "$~A", "${(e)A}", "${A@P}", "${!A}", "${A:-`two`}", "${A:=b}", "$'\\''", '$"a"', "+="),
    *(" time ", " ! ", " then ", " fi ", " do ", " done ", " { ", " } ", " [[ ", " ]] ", " cd "),
    *(" command ", " builtin ", " exec ", " eval ", " noglob ", " export ", " read ", " in "),
    *(" 'a[$(two)]' ", " -v ", " -eq ", " %n ", " %d ", " path=sub ", " IFS=a ", " -a ", " ~+ "),
]
_VALUES = ["a", "sub", "''", "'a b'", "'*'", "~/a", "$A", '"$B/a"', "'a[$(two)]'", "-v", "B=1", "*"]
_REDIRECTIONS = [
    *("2>&1", ">&2", "2>/dev/null", ">/dev/null", "&>/dev/null", ">/dev/stderr", "</dev/null"),
    *("> made", ">>a.txt", "2>b.txt", "&>made", ">&made", ">|a.txt", "< a.txt", "< missing"),
    *('> "$A"', '>"$x"', "<<< text", '<<<"$A"', "> sub/made", ">~/made", "2>&-", "&>>b.txt"),
]
_BUILTINS = [
    *("cd sub", "cd sub", "cd ..", "cd missing", "cd", 'cd "$A"', "cd ~", "exit", "exit 1", ":"),
    *("true", "false", "set -e", "set -euo pipefail", "unset A", "export A", "read -r x", "read A"),
    *("break", "continue", "[ -f a.txt ]", '[ "$A" = a ]', "[[ -n $A ]]", "[[ $x == a* ]]", "wait"),
    *("[[ -d sub && -f a.txt ]]", "[ $? -eq 0 ]", "[[ $? -ne 0 ]]", "command one", "time one"),
]
_BODIES = [
    "text\n",
    "",
    "a 'b\n",
    '"c) d\n',
    "$(two)\n",
    "`two`\n",
    "\\$A \\\\\n",
    "\ttwo\n",
    "$A\n",
]


class Lines:
    def __init__(self, seed):
        self._chance = random.Random(seed)
        self._pick = self._chance.choice

    def line(self):
        roll = self._chance.random()
        if roll < 0.2:
            start = self._pick(["one ", "one ", "A=a; one ", "A=", "one >", 'one "', "one $(two "])
            return start + "".join(
                self._some(lambda: self._pick(self._pick([_ODD, _WORDS])), 2, 4, 6)
            )
        line = self._script(self._pick([0, 1, 1, 2]))
        if self._chance.random() < 0.5:
            # Shows what has become of the folder and the variables.
            line = f'A=sub B=b x=a; {line}{self._pick(["; ", " && ", " || "])}one "$A" $B "$x"'
        if roll < 0.7:
            for _ in range(self._pick([1, 1, 2, 3])):
                at = self._chance.randrange(len(line) + 1)
                added = self._pick(_ODD) if self._chance.random() < 0.85 else ""
                line = line[:at] + added + line[at + self._pick([0, 0, 1]) :]
        return line

    def _some(self, make, *counts):
        return [make() for _ in range(self._pick(counts))]

    def _script(self, depth):
        joints = [" && ", " && ", " || ", "; ", "; ", "\n", " | ", " |& ", ";", " &&\n", " # c\n"]
        rest = self._some(lambda: self._pick(joints) + self._command(depth), 0, *range(depth + 2))
        return self._command(depth) + "".join(rest)

    def _command(self, depth):
        kinds = [self._program] * 4 + [self._builtin, self._builtin, self._assignment]
        return self._pick(kinds + [self._compound] * depth)(depth)

    def _program(self, depth):
        before = self._some(lambda: self._variable(depth), 0, 0, 0, 0, 1, 2)
        after = self._some(lambda: self._word(depth), 0, 1, 1, 2, 3)
        for redirection in self._some(lambda: self._pick(_REDIRECTIONS), 0, 0, 0, 1, 2):
            after.insert(self._pick([0, 9, 9, 9]), redirection)
        return self._pick([" "] * 6 + ["\t", " \\\n "]).join(
            [*before, self._pick(PROGRAMS), *after]
        )

    def _builtin(self, depth):
        if self._chance.random() < 0.15:
            name = self._pick(["test", "printf", "printf %s", "printf %d", "echo", "cd", "exit"])
            return " ".join([name, *self._some(lambda: self._word(depth), 1, 2, 3)])
        return self._pick(["", "", "", "! "]) + self._pick(_BUILTINS)

    def _assignment(self, depth):
        variables = self._some(lambda: self._variable(depth), 1, 1, 2)
        return self._pick(["", "", "export "]) + " ".join(variables)

    def _variable(self, depth):
        value = self._pick(_VALUES) if self._chance.random() < 0.8 else self._word(depth)
        return f"{self._pick(_NAMES)}={value}"

    def _word(self, depth):
        roll = self._chance.random()
        if depth and roll < 0.1:
            return self._pick(["$({})", '"$({})"', '"a $({}) b"', "<({})"]).format(self._script(0))
        if roll > 0.97:
            return f'"$(cat {self._document()})"'
        return "".join(self._some(lambda: self._pick(_WORDS), 1, 1, 1, 2))

    def _document(self, rest=""):
        start = self._pick(["<<'EOF'", "<<'EOF'", "<<EOF", '<< "EOF"', "<<-EOF", "<<\\EOF"])
        return f"{start}{rest}\n{''.join(self._some(lambda: self._pick(_BODIES), 1, 2))}EOF\n"

    def _compound(self, depth):
        form = self._pick(
            [
                *("({})", "{{ {}; }}", "if {}; then {}; fi", "if {}; then {}; else {}; fi"),
                "if no; then {}; elif {}\nthen {}\nfi",
                *("for x in a sub; do {}; done", "for x in *.txt; do {}; done"),
                *("for x in {word} {word}\ndo {}\ndone", "while read -r x; do {}; done < a.txt"),
                *("one | while IFS= read -r x; do {}; done", "eat {document}{}"),
            ]
        )
        scripts = [self._script(depth - 1) for _ in range(form.count("{}"))]
        document = self._document(self._pick(["", "", " > made", " | two", " && one a"]))
        text = form.format(*scripts, word=self._word(0), document=document)
        return text + self._pick(["", "", "", " " + self._pick(_REDIRECTIONS)])
