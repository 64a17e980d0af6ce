"""The package as a user gets it: built, and installed far from the checkout."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from support.commands import PROJECT, Tree

# Taken at import, before the fixtures clean it: pip needs its settings, certificates and proxy.
REAL_ENVIRONMENT = {
    name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "GIT_"))
}
LAB = {"HERDR_SESSION": "lab", "HERDR_PANE": "w1:p2"}
ANSWER = "Use JWT with server-side refresh tokens."


def succeed(*argv, env=REAL_ENVIRONMENT):
    done = subprocess.run(argv, env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(folder):
    """By way of the source archive, so that a file missing from either shows."""
    succeed(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, PROJECT)
    [built] = folder.glob("*.whl")
    return built


def git_url(folder):
    """A repository of the files as they are now, committed or not."""
    listed = succeed("git", "-C", PROJECT, "ls-files", "-z", "-co", "--exclude-standard")
    for name in listed.split("\0"):
        if (PROJECT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(PROJECT / name, folder / name)
    for step in (["init", "-q"], ["add", "."], ["commit", "-q", "-m", "Copy"]):
        succeed("git", "-C", folder, *step, env=os.environ)
    return f"git+file://{folder}"


class Installed(Tree):
    def __init__(self, path, started, venv):
        super().__init__(path, started)
        self._command = venv / "bin/ace-hitl"

    def start(self, *arguments, env=None):
        return super().start(*arguments, env=env, executable=self._command)


@pytest.mark.parametrize("source", [wheel, git_url])
def test_a_clean_install_runs_the_whole_loop(source, tmp_path, main, started):
    venv = tmp_path / "venv"
    python = venv / "bin/python"
    succeed(sys.executable, "-m", "venv", "--without-pip", venv)
    succeed(sys.executable, "-m", "pip", "--python", python, "install", source(tmp_path / "source"))
    shutil.rmtree(tmp_path / "source")
    user = Installed(main.path, started, venv)

    typed = "import importlib.resources as r; print(r.files('ace_hitl') / 'py.typed')"
    marker = succeed(python, "-c", typed).strip()
    assert marker.startswith(str(venv))
    assert os.path.exists(marker)
    check_an_event(user)
    check_requests(user)
    check_skills(user)
    check_missing_extras(user)


def check_an_event(user):
    options = ("--kind", "decision", "--question", "JWT or sessions?")
    created = user.run("create", "Which auth strategy?", *options).out
    event_id = re.match(r"HITL event created: (\w{6}) ", created)[1]

    assert event_id in user.run("list", "--scope", "all").out
    assert "- JWT or sessions?\n" in user.run("show", event_id, "--content").out
    user.run("update", event_id, "--answer", ANSWER)
    assert f"Answer: {ANSWER}\n" in user.run("wait", event_id).out
    resumed = user.run("update", event_id, "--answer", ANSWER, "--resume")
    assert "a waiter already has the answer" in resumed.out


def check_requests(user):
    ask = ("ask", "Proceed with deploy?", "--work", "W685")
    assert "Provider: lab (ref lab/w1:p2," in user.run(*ask, "--provider", "lab", env=LAB).out
    asked = user.run(*ask, "--effect-arg", "/bin/false", "--effect-cwd", user.path, env=LAB).out
    event_id = re.match(r"HITL event: (\w{6})\n", asked)[1]

    assert user.run("deliver", event_id, stdin="yes\n").json["delivered"] is True

    assert user.show(event_id)["answer"] == "yes"
    [escalated] = user.run("duty").json["escalated"]
    assert (escalated["ace_hitl_id"], escalated["effect"]["exit_status"]) == (event_id, 1)


def check_skills(user):
    user.run("init", "--skills")

    for installed, shipped in {
        ".claude/skills/as-hitl/SKILL.md": "skills/as-hitl/SKILL.md",
        ".agents/skills/as-hitl/SKILL.md": "skills/as-hitl/SKILL.md",
        ".ace-handbook/workflow-instructions/hitl.wf.md": "hitl.wf.md",
    }.items():
        assert (user.path / installed).read_text() == (PROJECT / "workflows" / shipped).read_text()
    assert "Provider: local" in user.run("ask", "Go ahead?").out


def check_missing_extras(user):
    assert user.json("slack", "manifest")["settings"]["socket_mode_enabled"] is True
    for extra, command in {"slack": ["slack"], "acp": ["session", "start", "Hello"]}.items():
        assert f"pip install '.[{extra}]'" in user.run(*command, code=1).err
