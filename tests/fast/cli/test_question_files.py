"""`ask --file`, and that others' readers of front matter can read what we write."""

import frontmatter
import pytest

from ace_hitl import Choice, Content, Effect, Hitl, Input, InvalidInputError
from ace_hitl.cli.commands.ask import ask
from ace_hitl.cli.question_file import read_options
from ace_hitl.store.document import Document
from ace_hitl.store.yaml.values import typed

ASK = ("ask", "--provider", "local", "--file")
FILE = """\
---
title: 012345
question: "Ship: no?"
tags: [no, 1.10]
key: 12:30
Expires: 10m
effect-arg: [sh, 007]
effect_on: ship
effect_independent: yes
choices: [{id: ship, outcome: approve}, later]
inputs:
  - {id: ticket, required: true}
---
    indented code

---
Größe
"""


@pytest.mark.parametrize("path", ["q.md", "-"])
def test_a_file_asks_what_the_options_would(main, path):
    text = "\ufeff\n" + FILE.replace("\n", "\r\n")
    (main.path / "q.md").write_bytes(text.encode())
    event = main.json(*ASK, path, "--priority", "high", stdin=text)
    assert (event["title"], event["questions"]) == ("012345", ["Ship: no?"])
    assert (event["tags"], event["request"]["key"]) == (["no", "1.10"], "12:30")
    assert event["context"] == "    indented code\n\n---\nGröße"
    assert (event["effect"]["argv"][1:], event["effect"]["on"]) == (["007"], ["ship"])
    assert [choice["id"] for choice in event["choices"]] == ["ship", "later"]
    assert (event["inputs"][0]["required"], event["priority"]) == (True, "high")
    assert event["expires_at"] and event["effect"]["independent"]


def test_the_title_is_the_question_if_there_is_no_other(main):
    event = main.json(*ASK, "-", "--choice", "a", stdin="---\ntitle: Go?\n---\n")
    assert (event["questions"], event["context"], len(event["choices"])) == (["Go?"], None, 1)


@pytest.mark.parametrize("key", ["choices", "choice", "Options"])
def test_choices_may_be_written_as_on_the_command_line(main, key):
    text = f"---\n# Why\n\ntitle: Go?\n{key}: [pg=Postgres, b]\n  # Aside\n# expires: 2h\n---\n"
    choices = main.json(*ASK, "-", stdin=text)["choices"]
    assert [(each["id"], each["label"]) for each in choices] == [("pg", "Postgres"), ("b", None)]


def test_a_slip_in_the_header_is_named_with_its_line_and_the_way_out():
    context = ask.make_context("ask", [])
    for lines, complaint in {
        "# No backup": "looks like a heading",
        "#12 is the cause\n": "looks like a heading",
        "## Risks\nPlan: drop it": "looks like a heading",
        "# Risks\n- loss": "looks like a heading",
        "question: A: b": "a colon and a space .* in quotes",
        "question: `rm` it?": "cannot start with `. .* in quotes",
        "question: **Now**?": r"cannot start with \*",
        "question: > 5?": "cannot start with >",
        "question: [WIP] Go?": "follows a closing quote or bracket",
        'question: "In C:\\src?"': "backslash",
        'question: "Go?': "quote is not closed",
        "\tconfirm: true": "a tab .* Use spaces",
        "  confirm: true": "indented",
        "confirm:true": "a space after its colon",
        "effect: git push": r"effect_arg: \[git, push]",
        "options: a or b": r"must be a list, such as \[",
    }.items():
        with pytest.raises(InvalidInputError, match=f"^q.md:3: .*{complaint}"):
            read_options(f"---\ntitle: Go?\n{lines}\n---\nText", "q.md", context)


def test_a_file_with_no_header_is_taken_where_its_question_is_plain(main):
    text = "\ufeff\r\n# Use C#? #\r\n\r\n    code\r\n\r\n---\r\n# Why\r\n"
    event = main.json(*ASK, "-", "--confirm", stdin=text)
    assert (event["questions"], event["context"]) == (["Use C#?"], "    code\n\n---\n# Why")
    context = ask.make_context("ask", [])
    for text in ("Ship it,\nor wait?", "Question: ship it?"):
        assert read_options(f"{text}\n", "q.md", context) == {"question": text}
    for text, complaint in {
        "It fails.\n\nShip it?": "does not say what the question is",
        "It fails.\n# Ship it?": "does not say what the question is",
        "\n": "does not say what the question is",
        "# Go?\nconfirm: true": "must open with a header",
        "# Go?\n\n---\nconfirm: true\n---": "must open with a header",
        "Title: Go?\nConfirm: true": "must open with a header",
        "--- yaml\nquestion: Go?\n---": "must open with a header",
    }.items():
        with pytest.raises(InvalidInputError, match=complaint):
            read_options(text, "q.md", context)


def test_a_files_name_is_no_question(main):
    main.run(*ASK[:-1], "q.md")
    (main.path / "q.md").write_text(FILE)
    assert "--file q.md" in main.run(*ASK[:-1], "q.md", code=2).err


@pytest.mark.parametrize(
    ("text", "options", "complaint"),
    [
        ("\n---\ntitle: Go?\n\nText\n", (), "stdin:2: the header has no closing"),
        ("---\ntitle: Go?\n\n# No backup\n\n---\nText", (), "stdin:4: this looks like a heading"),
        ("title: Go?\nconfirm: true\n", ("Go?",), "stdin:1: the file must open with a header"),
        ("\n---\ntitle: Go?\nkey: a: b\n---\n", (), "stdin:4: invalid YAML"),
        ("---\ntitle: Fix #12\n---\n", (), "stdin:2: the text is cut at '#12'"),
        ("---\ntitle: Go?\nconfrim: true\n---\n", (), "3: confrim: is not a known key. Did you"),
        ("---\ntitle: Go?\napprover:\n---\n", (), "stdin:3: approver: has no value"),
        ("---\ntitle: Go?\nexpires: soon\n---\n", (), "stdin:3: expires: Invalid time"),
        ("---\ntitle: Go?\ninputs:\n- {id: a, kind: x}\n---\n", (), "stdin:4: inputs[0].kind"),
        ("---\ntitle: Go?\nkey: a\n---\n", ("--key", "b"), "3: key: is given by --key too"),
        ("---\ntitle: Go?\n---\nText", ("--body", "More"), "stdin has a body"),
        ("---\nconfirm: true\n---\nGo?", (), "Question required. Give `question` or `title`"),
        pytest.param("---\ntitle: Go?\n---\n" + "x" * 2**22, (), "4 MiB", id="large"),
    ],
)
def test_a_doubtful_file_asks_nothing(main, hitl, text, options, complaint):
    assert complaint in main.run(*ASK, "-", *options, stdin=text, code=2).err
    assert hitl.summaries() == []


def test_outside_a_lab_a_terminal_is_told_how_to_answer(main, hitl):
    shown = main.on_terminal("ask", "Go?", "--provider", "local")
    [event] = hitl.pending()
    assert shown.splitlines()[0] == f"HITL event: {event.id}"
    assert f"ace-hitl answer {event.id}" in shown and "Lab" not in shown and "/v1" not in shown


TEXTS = (
    "012345",
    "no",
    "1e3",
    "12:30",
    "2026-01-02",
    "~",
    "a: b #c",
    "é😀\u2028\x85\x7f\t",
    "a\n---\nb",
)


def test_plain_frontmatter_reads_every_kind_of_file_that_we_write(main, hitl):
    hitl.init(skills=True)
    (main.path / "plan.txt").write_text("Plan")
    agent = Hitl(main.path, session="012345")
    for text in TEXTS:
        form = {"choices": [Choice("010", text)], "inputs": [Input("on", text)], "key": text}
        event = agent.ask(text, body=text, tags=[text[:2]], provider="local", **form)
        hitl.threads.reply(event.id, Content(text, text), agent="0x1f")
        hitl.update(event.id, set={"extra": text, "nested.no": text})
        hitl.cancel(event.id, reason=text)
        agent.sessions.report(text)
        assert frontmatter.load(event.path)["title"] == hitl.show(event.id).title
    effect = Effect(("sh", *TEXTS), timeout_s=2.5)
    ran = agent.ask(
        "Go?",
        effect=effect,
        attachments=["plan.txt"],
        pins=["plan.txt"],
        expires=99,
        provider="local",
    )
    hitl.answer(ran.id, "approve", note="010")
    hitl.answer(agent.ask("Code?", secret=True, provider="local").id, "012345")
    hitl.propose("--- /dev/null\n+++ b/010\n@@ -0,0 +1 @@\n+x\n")
    hitl.update(hitl.create("1_000").id, set={"count": "010", "ratio": "1.10", "flag": "true"})
    thread = hitl.threads.send(Content("no", "x", '{"a": 1e3}'), subject="null", agent="on")
    hitl.threads.claim(thread.id, agent="off")
    agent.sessions.checkpoint("1.0")
    hitl.sessions.tell("012345", "no")
    hitl.sessions.tell(None, "no")

    paths = [path for path in main.path.rglob("*.md") if ".git" not in path.parts]
    assert len(paths) > 40
    for path in paths:
        ours, theirs = Document(path.read_bytes().decode()), frontmatter.load(path)
        assert theirs.metadata == typed(ours.written_fields), path
        assert theirs.content == ours.body.text.strip(), path
