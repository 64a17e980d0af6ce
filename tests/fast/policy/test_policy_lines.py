"""What the reader makes of a command line, and what it refuses."""

import subprocess
import sys

import pytest

from ace_hitl.policy.shell.reading import LONGEST, read_line
from ace_hitl.policy.shell.syntax import UNKNOWN, NotUnderstoodError, Unknown, Word

from support.policy import decisions, write_policy

MARKS = {"read": "<", "write": ">", "append": ">>"}


def read(line):
    return read_line(line, "/home/u")


def spelled(word):
    """`?` is unknown text, and `(...)` a glob."""
    text = word.text.replace(UNKNOWN, "?")
    return f"({text})" if word.is_glob else text


def outline(command):
    variables = [
        f"{v.name}{'=' if v.exported else ':'}{spelled(v.value)}" for v in command.variables
    ]
    files = [MARKS[mode] + spelled(target) for mode, target in command.redirections]
    return ",".join([*variables, *map(spelled, command.words), *files])


UNDERSTOOD = {
    "a && b || c; d | e |& f\n! g; time h": "a b c d e f g h",
    "(a; b) > f; { c; } 2>> g | d": ">f a b >>g c d",
    "a \\\n  b # c; d\ne": "a,b e",
    "a 2>&1 >&2 2>/dev/null &>/dev/null </dev/null >/dev/stderr 2>&-": "a",
    "a > f b; c &> g; d >&hh; e >|i; < j k": "a,b,>f c,>g d,>hh e,>i k,<j",
    "a - <<'E' 2>&1 | b; c\n\\d\nE_\nE": "a,- b c",
    "a @{u} > f; b {} 2> g": "a,@{u},>f b,{},>g",
    "a && b > f": "a b,>f",
    "a <<'E' | b > f && c\n$(d) `e`\nE\ng": "a b,>f c g",
    "a -m \"$(cat <<'E'\nit's-$x\n\nE\n)\"": "a,-m,it's-$x",
    'a \\;b "c\\.d\\"" \'e\\\' $\'f\\\\\' é "g$"': 'a,;b,c\\.d",e\\,f\\,é,g$',
    "a *.py '*'? 'b*' src/**/[ab]": "a,(*.py),([*]?),b*,(src/**/[ab])",
    "a b{c,d{e,f}} {3..1} {} @{u} '{g,h}'": "a,bc,bde,bdf,3,2,1,{},@{u},{g,h}",
    'a ~ ~/b "$HOME/c" "~" HEAD~1 --d=~': "a,/home/u,/home/u/b,/home/u/c,~,HEAD~1,--d=~",
    "A=1 a; b; export B=2; c": "A=1,a b B=2 B=2,c",
    'X=a; b "$X" ${X}c; X="d*"; f $X "$X"': "X:a b,a,ac X:d* f,?,d*",
    'X=a; b && X=c; d "$X"': "X:a b X:c d,?",
    'X=a; (X=b); c "$X"; d | X=e; f "$X"': "X:a X:b c,a d X:e f,?",
    "PATH=b; a": "PATH=b PATH=b,a",
    'a "$(b $(c))" <(d)': "c b,? d a,?,/dev/stdin",
    'for x in a b; do c "$x"; done': "x:a c,a x:b c,b",
    'for x in *.c; do a "$x" "$x.o" $x; done': "x:(*.c) a,(*.c),?.o,(*.c)",
    'for x in *; do for y in *; do a "$x" "$y"; done; done': "x:(*) y:? a,(*),?",
    'X=a; while b; do c "$X"; X=d; done': "X:a b c,? X:d",
    'for x in a b; do X=c; d && continue; X=e; done; f "$X"': (
        "x:a X:c d continue X:e x:b X:c d continue X:e f,?"
    ),
    'a | while IFS= read -r x; do b "$x"; done': "a x:?,read,-r,x b,?",
    "if [ -f a ]; then b; elif [[ -d c* && -n $d ]]; then e; else f; fi": (
        "[,-f,a,] b test,-d,c* test,-n,? e f"
    ),
    'X=$PWD; cd a; b "$X"': "X:? cd,a b,?",
    "set -euo pipefail; . .venv/bin/activate": "set,-euo,pipefail .,.venv/bin/activate",
}

REFUSED = {
    "a function": ["f() { a; }", "function f { a; }"],
    "a background job": ["a & b", "a &"],
    "arithmetic": ["a $((x))", "((x))", "a $[x]", "[[ $x -eq 1 ]]", "(\\\n(x))"],
    "backticks": ["a `b`", 'a "`b`"'],
    "${...}": ["a ${x@P}", "a ${!x}", "a ${(e)x}", "a ${x:-`b`}", "a ${x[y]}", "a ${x:=b}"],
    "zsh": ["a =b", "a $x[1]", 'a "$x:h"', "a <1-5> b", "a >! b", "X=; a $X=b"],
    "shells read differently": ["a $=x", "a $~x", 'a $"b"', "a b=~", "a b+=~/c", "X=a:=b"],
    "parenthesis": ["a *(e:b:)", "a =(b)", 'a "$(cat <<\'E\'\n)"; b; "\nE\n)"'],
    "no command": ["> f", "a $(< f)"],
    "own variable": ["path=a", "IFS=a", "for RANDOM in a; do b; done", "read PS4", "CDPATH=a b"],
    "own command": ["pushd a", "eval a", "alias a=b", "trap a EXIT", "builtin cd a", "declare a"],
    "unusual use": [
        *("command cd a", "set -a", "printf -v x a", "printf %n x", "printf %d 'x[$(a)]'"),
        *("test -v 'x[$(a)]'", '[ "$x" "$y" ]', "[ -f $x ]", "exit x", "source a", "read -a x"),
    ],
    "a cd with": ["cd -", "cd -P a", "cd a b", "cd +1"],
    "known only when": ["$x a", '"$(a)" b', "c* a"],
    "here-document": ["a <<E\n`b`\nE", "a <<E\n$x\nE", "a <<E\nb", "a $(b <<E\nE)\nc\nE\n)"],
    "redirection": [
        "a 1< f",
        "a >&0",
        "a <> f",
        "a {x}>f",
        "a {x} >f",
        "a 2&>f",
        "a > *",
        "a >/dev/tcp/b/1",
    ],
    "a word after &>": ["a &> f b"],
    "beside a >>": ["{ a > /dev/stdout; } >> f"],
    "a variable before": ["X=a :", "CDPATH=a cd b"],
    "brace": ["a $(b){c,d}", "a $x{b,c}", "a {b,$x}", "a {,b}", "a b}", "a {a..c}"],
    "locale": ["export LC_ALL=zh_CN.GBK"],
    "HOME": ["HOME=a; b ~"],
    "U+": ["a\rb", "a '\x1b'", "a \u202eb", "a\u00a0b", "a # \u202e", "a '\ud800'", "a '\0'"],
    "two ways": ["a \\ #b; c", "a ==\nb"],
    "open quote": ["a 'b", 'a "b'],
    "unfinished": ["", "a &&", "if a; then b", "{ a }"],
    "more than": [
        *("a " + "b" * LONGEST, "a {1..999999999}", "a;" * 1001, "a|" * 40 + "a"),
        *("( " * 999 + "a" + " )" * 999, "while a; do cd b; done", "X=ab;" + "X=$X$X;" * 40),
    ],
    "too much": ["X=a;" + "X=$(a $X $X);" * 40],
}


def test_every_command_is_found_with_its_variables_arguments_and_files():
    assert {line: " ".join(map(outline, read(line))) for line in UNDERSTOOD} == UNDERSTOOD


@pytest.mark.parametrize("construct", REFUSED)
def test_what_is_not_understood_is_named(construct):
    for line in REFUSED[construct]:
        with pytest.raises(NotUnderstoodError) as refusal:
            read(line)
        assert construct in str(refusal.value), line


def test_the_last_command_has_each_folder_that_it_may_run_in():
    folders = {
        "cd a && cd b && c": {"a/b"},
        "cd a; c": {"a", ""},
        "cd a || exit 1; c": {"a"},
        "cd a && b || c": {"a", ""},
        "! cd a && c": {""},
        "(cd a); b $(cd a); cd a | b; c": {""},
        "b | cd a && c": {"a", ""},
        "{ cd a || exit; } < f; c": {"a", ""},
        "if cd a; then c; fi": {"a"},
        "cd a &> /dev/null && c": {"a", ""},
        "time cd a && c": {"a", ""},
        "cd && c": {"/home/u"},
    }
    assert folders == {
        line: {"/".join(map(spelled, way)) for way in read(line)[-1].folders} for line in folders
    }


def test_output_and_input_are_traced_to_their_command_only_where_it_is_the_one_source():
    a, b, _, c = read("X=$(a | b); c $X")
    assert (b.stdin, c.words[1].unknowns) == (a, (Unknown(quoted=False, command=b),))
    for line in ("c $(a; b)", "c $(a 2>&1)", "c $(a || b)"):
        assert read(line)[-1].words[1].unknowns == (Unknown(quoted=False),), line
    for line in ("a 2>&1 | b", "a | b <<< c", "a | { b; }", "b < f", "a | b <(c)"):
        assert read(line)[-1].stdin.text == UNKNOWN, line
    assert read("a <<-E\n\tb \\$c\n\tE")[0].stdin == Word("b $c\n")


def test_spans_count_characters_and_a_long_here_document_is_read():
    line = "a 'é😀' <<'E' && b  c > f\n" + "text\n" * 50_000 + "E"
    assert [line[slice(*each.span)] for each in read(line)] == ["a 'é😀' <<'E'", "b  c > f"]


def test_a_variable_of_the_environment_is_not_shown_by_a_roundabout_way(main, hitl):
    write_policy(main.path, "presets: [read]")
    shown = ["echo ${KEY:-none}", "true || KEY=a; echo $KEY", "{ cat; } <<< $KEY"]
    shown += ["for x in a$KEY; do echo $x; done", "ls | cat <<< $KEY"]
    assert decisions(hitl, *shown) == ["ask"] * len(shown)
    assert decisions(hitl, "echo ${#KEY} ${KEY:+set}", "KEY=a; echo $KEY") == ["allow"] * 2


def test_a_plain_line_does_not_load_the_second_parser():
    code = (
        "import sys; from ace_hitl.policy.shell.reading import read_line\n"
        "for line in sys.argv[1:]: read_line(line, '/'); print('tree_sitter' in sys.modules)"
    )
    lines = ['a "b\\|c" 2>&1 | d -5', "a $(b)"]
    assert subprocess.check_output([sys.executable, "-c", code, *lines]) == b"False\nTrue\n"
