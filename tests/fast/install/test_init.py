"""`init`, and that what the shipped texts tell people and agents to run works."""

import os
import re
import shlex
import subprocess
import sys

import pytest

from support.commands import COMMAND, PROJECT, script
from support.terminal import spawn


def blocks(path, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (PROJECT / path).read_text())


def test_init_makes_ask_work_in_every_worktree_and_is_safe_to_repeat(main):
    agent = main.worktree("agent")
    agent.run("ask", "Which?", code=2)

    assert [step["action"] for step in main.json("init")] == ["created"]
    assert [step["action"] for step in main.json("init")] == ["unchanged"]
    assert agent.json("ask", "Which?")["request"]["provider"] == "local"


def test_init_keeps_what_the_settings_already_say(main):
    path = main.path / ".ace/hitl/config.yml"
    main.configure("\ufeff# Ours\r\ndefault_kind: decision")
    main.run("init")
    assert path.read_bytes().decode() == (
        "\ufeff# Ours\r\ndefault_kind: decision\r\nprovider: auto\r\n"
    )

    main.configure("provider: tmux\n")
    main.run("init")
    assert path.read_text() == "provider: tmux\n"


def test_skills_are_installed_and_an_edited_one_is_kept(main):
    main.run("init", "--skills")
    skill = main.path / ".claude/skills/as-hitl/SKILL.md"
    shipped = (PROJECT / "workflows/skills/as-hitl/SKILL.md").read_text()
    assert skill.read_text() == shipped
    assert "wfi://hitl" in (main.path / ".agents/skills/as-hitl/hitl.wf.md").read_text()

    skill.write_text("Mine")
    assert f"Kept: {skill}" in main.run("init", "--skills").out
    assert skill.read_text() == "Mine"
    main.run("init", "--skills", "--force")
    assert skill.read_text() == shipped


def test_an_agent_gets_the_skill_for_asking_and_the_others_on_request(main, hitl):
    skills = main.path / ".claude/skills"
    main.run("init", "--agent", "claude")
    assert (os.listdir(skills), hitl.doctor()) == (["as-hitl"], [])
    main.run("init", "--agent", "claude", "--skills")
    assert sorted(os.listdir(skills)) == ["as-hitl", "as-hitl-test", "as-hitl-threads"]
    main.run("init", "--agent", "claude", "--undo")
    assert not skills.exists()


def test_a_released_skill_is_no_edit_so_it_is_upgraded_or_removed(main, hitl):
    hitl.plug_in("claude", skills=True)
    skill = main.path / ".claude/skills/as-hitl-test/SKILL.md"
    current, released = skill.read_text(), (PROJECT / "tests/released/data/skill.txt").read_text()
    skill.write_text(released)
    assert (str(skill), "updated") in hitl.plug_in("claude").steps
    assert skill.read_text() == current
    skill.write_text(released)
    assert (str(skill), "removed") in hitl.unplug("claude").steps


def test_hooks_that_pass_no_token_on_are_outdated(main, hitl):
    hitl.plug_in("gemini", hooks_only=True)
    path = main.path / ".gemini/settings.json"
    path.write_text(path.read_text().replace('"ACE_HITL_TOKEN"', '"MINE"'))
    assert hitl.hook_status("gemini").status == "outdated"
    hitl.plug_in("gemini", hooks_only=True)
    assert (hitl.hook_status("gemini").status, "MINE" in path.read_text()) == ("installed", True)


def test_each_ask_in_the_workflow_and_the_skill_works(main):
    main.run("init")
    for name in ("deploy.sh", "publish.sh"):
        script(main.below("scripts").path / name, "true")
    (main.below("deploy").path / "production.yml").touch()
    texts = blocks("workflows/hitl.wf.md", "sh") + blocks("workflows/skills/as-hitl/SKILL.md", "sh")
    asks = re.findall(r"(?m)^ace-hitl ask .*", "".join(texts).replace("\\\n", ""))
    assert len(asks) == 6

    for line in asks:
        timed_out = main.run(*shlex.split(line)[1:], "--timeout", "0.05", "--json", code=5)
        main.run("cancel", timed_out.error["id"])
    [file] = blocks("workflows/hitl.wf.md", "markdown")
    assert len(main.json("ask", "--file", "-", stdin=file)["inputs"]) == 2


@pytest.mark.parametrize("page", ["threads", "sessions"])
def test_the_examples_in_the_manual_work(main, bin_dir, page):
    (bin_dir / "ace-hitl").symlink_to(COMMAND)
    script(bin_dir / "jq", f"{sys.executable} -c 'import json; print(json.loads(input())[\"id\"])'")
    code = blocks(f"docs/reference/{page}.md", "sh")[-1]
    done = subprocess.run(["bash", "-ec", code], cwd=main.path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_the_question_file_in_the_manual_works(main):
    (main.path / "question.md").write_text(blocks("docs/reference/questions.md", "markdown")[0])
    asked = main.run("ask", "--file", "question.md", "--provider", "local", "--json").json
    assert (asked["title"], asked["effect"]["on"]) == ("Ship the new checkout?", ["ship"])


def test_the_quick_start_in_the_readme_works(main, bin_dir):
    (bin_dir / "ace-hitl").symlink_to(COMMAND)
    asking, answering = blocks("README.md", "sh")[:2]

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(["bash", "-ec", asking], cwd=main.path, **pipes) as agent:
        assert agent.stderr.readline().startswith(b"HITL event: ")
        subprocess.run(["bash", "-ec", answering], cwd=main.path, input=b"approve\n", check=True)
        assert agent.communicate()[0].endswith(b"\ndeploying\n")


@pytest.mark.parametrize(
    ("pages", "printed"),
    [
        ("first-question", "\nv1.4\n"),
        ("plugging-in-an-agent many-agents", "The new index is built"),
    ],
)
def test_the_guide_works(main, bin_dir, pages, printed):
    (bin_dir / "ace-hitl").symlink_to(COMMAND)
    code = "".join(text for page in pages.split() for text in blocks(f"docs/guide/{page}.md", "sh"))
    unattended = re.sub(r"(?m)^ace-hitl (inbox|ask .* --wait).*", "", code)
    unattended = unattended.replace("ace-hitl trust", "ace-hitl trust --yes")

    done = subprocess.run(
        ["bash", "-ec", unattended], cwd=main.path, capture_output=True, text=True
    )

    assert done.returncode == 0, done.stderr
    assert printed in done.stdout


def test_the_python_example_in_the_docs_works(main):
    code = blocks("docs/reference/python-api.md", "python")[0]
    done = subprocess.run([sys.executable, "-c", code], cwd=main.path, capture_output=True)
    assert (done.stdout, done.stderr) == (b"approved succeeded\n", b"")


def test_the_demo_plays_both_sides_or_asks_on_a_terminal():

    demo = str(PROJECT / "examples/demo.py")
    alone = subprocess.run([sys.executable, demo], stdin=subprocess.DEVNULL, capture_output=True)
    assert (alone.returncode, alone.stdout.decode()[-3:]) == (0, " 1\n")

    with spawn(sys.executable, [demo], env=os.environ) as terminal:
        for typed in ("maybe", "no"):
            terminal.expect_exact("Your answer (approve or reject): ")
            terminal.sendline(typed)
        terminal.expect_exact("with exit code 7")
        terminal.expect_exact("by the audit log: 0")
