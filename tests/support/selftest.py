"""An operator for `drill selftest`, who knows only what its instructions say."""

import json
import re
import shlex

from ace_hitl import Hitl


class Step:
    """`lines` are the indented ones: what to type, or to run."""

    def __init__(self, waiting):
        self.id, self.text = waiting["id"], waiting["message"]
        self.title = self.text.partition(" (")[0]
        self.scenario = self.title.rpartition(": ")[2]
        self.lines = re.findall(r"(?m)^    (.*)", self.text)

    @property
    def fields(self):
        return dict(line.split(": ") for line in self.lines)

    @property
    def session(self):
        return re.search(r"selftest-\w+-\w+", self.text)[0]


def code_in(shown, step, place):
    run = re.search(r"selftest-\w+", step.text)[0]
    return re.search(rf"(\d+) is the code of {run}, to be read {place}", " ".join(shown.split()))[1]


class Selftest:
    def __init__(self, tree, *options, env=None):
        self._tree, self.hitl = tree, Hitl(tree.path)
        self.running = tree.start("drill", "selftest", "--json", *options, env=env)

    def steps(self):
        """Each as it is announced, until the command has no more."""
        for line in self.running.process.stderr:
            assert line.startswith(b"{"), line + self.running.process.stderr.read()
            if waiting := json.loads(line).get("waiting"):
                yield Step(waiting)

    def next(self):
        return next(self.steps())

    def ready(self):
        step = self.next()
        self.hitl.answer(step.id, "approve")
        return step

    def run_as_told(self, step, **words):
        program, *arguments = shlex.split(step.lines[-1])
        assert program == "ace-hitl"
        self._tree.run(*(words.get(word, word) for word in arguments))

    def finish(self, code=0):
        """The result, with `by_name`: each row's status and detail. Nothing may be left behind."""
        assert [step.title for step in self.steps()] == []
        result = self.running.finish(code).json
        assert self.hitl.list(folder="next") == []
        assert self.hitl.duty() == ([], [], [], [])
        assert [s.id for s in self.hitl.sessions.list() if s.id != "agent"] == []
        assert list(self._tree.path.glob("ace-hitl-selftest-*")) == []
        rows = result["rows"]
        result["by_name"] = {
            f"{r['face']} {r['scenario']}": (r["status"], r["detail"]) for r in rows
        }
        return result


def statuses(result, face):
    return {row["scenario"]: row["status"] for row in result["rows"] if row["face"] == face}


def all_pass(*but):
    every = ("text", "approve", "reject", "form", "proposal", "steer", "report")
    return {scenario: "pass" for scenario in every if scenario not in but}
