"""Selectors, watched in a real Chromium."""

import re
import shutil
import sys
import urllib.request

import pytest

from support.drills import EXAMPLE, Drill, free_port, gate, server, shell

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
# Debian's launcher is a script that needs the usual programs.
WITH_BROWSER = {"PATH": "/usr/bin:/bin", "ACE_HITL_BROWSER": str(CHROMIUM)}
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")


def test_the_example_with_a_browser_needs_no_answer(main, tmp_path):
    port = free_port()
    url, app = f"http://127.0.0.1:{port}", (sys.executable, EXAMPLE / "app.py", port)
    options = ("--url", url, "--selector", "#status", "--expect-text", "Ada")
    drill = Drill(main, EXAMPLE / "drill.yml", *options, app=app, env=WITH_BROWSER)

    code = re.search(r"enter the code (\S+)", drill.next_gate().context)[1]
    urllib.request.urlopen(f"{url}/device", f"user=Ada&code={code}".encode()).close()
    report = drill.finish()

    page = report["script"]["gates"][1]
    assert (page["satisfiedBy"], page["observedText"]) == ("selector_text", "Signed in as Ada")
    assert [check["status"] for check in report["script"]["checks"]] == ["passed", "passed"]
    assert not list(tmp_path.glob("playwright*"))


def test_only_visible_text_counts_and_a_page_that_changes_is_seen(main):
    page = main.path / "index.html"
    page.write_text("<p id=hidden hidden>Done</p><p id=late></p><script>late.append('Up')</script>")
    gates = [
        gate(selector="#hidden", expectText="Done", timeoutMs=1000),
        gate(selector="p[", timeoutMs=1000),
        gate(selector="#late", expectText="All done", manualContinue=False),
    ]
    port = free_port()
    steps = {"ready": {"selector": "#late"}, "gates": gates, "continueOnFailure": True}
    app = ("sh", "-c", f"exec {server(port)}")
    drill = Drill(main, steps, "--url", f"http://localhost:{port}/", app=app, env=WITH_BROWSER)

    for _ in gates:
        drill.next_gate()
    page.write_text("<p id=late>All<br>done</p>")
    report = drill.finish(5)

    met_by = [entry["satisfiedBy"] for entry in report["script"]["gates"]]
    assert met_by == [None, None, "selector_text"]


def test_an_error_page_meets_nothing(main):
    port = free_port()
    check = {"name": "Page", "selector": "body", "timeoutMs": 4000}
    app = ("sh", "-c", f"exec {server(port)}")
    url = f"http://127.0.0.1:{port}/missing"
    drill = Drill(main, {"checks": [check]}, "--url", url, app=app, env=WITH_BROWSER)

    [entry] = drill.finish(1)["script"]["checks"]

    assert (entry["status"], entry["observedText"]) == ("failed", None)


def test_a_browser_that_cannot_start_is_told_before_anything_runs(main):
    steps = {"setup": [shell(": > ran")], "gates": [gate(selector="p")]}
    url = f"http://127.0.0.1:{free_port()}/"
    drill = Drill(main, steps, "--url", url, env={"ACE_HITL_BROWSER": "/no/such/browser"})

    drill.prints("The browser could not start")
    assert drill.process.wait() == 1
    assert not (main.path / "ran").exists()
