"""schemathesis calls every route of the OpenAPI document, and checks each response against it."""

import subprocess
import sys
from pathlib import Path

from ace_hitl import Effect, Input
from ace_hitl.model.times import LONGEST_S

from support.scratch import FULL
from support.server import Server

_EXAMPLES = "25" if FULL else "2"
_CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_schema_conformance,negative_data_rejection"
)
_BRIEF_WAITS = """
import schemathesis
from schemathesis.core import NOT_SET

@schemathesis.hook
def filter_case(context, case):
    # As bad input it would send an empty object, which in a query is a valid empty text.
    return not any(value in ({}, "") for value in dict(case.query or {}).values())

@schemathesis.hook
def before_call(context, case, kwargs):
    if case.method == "POST" and case.path.endswith(("/wait", "/consume", "/inbox")):
        body = {} if case.body in (NOT_SET, None) else case.body
        given = body.get("timeout", 1) if isinstance(body, dict) else None
        if type(given) in (int, float) and 0 < given <= LONGEST:
            case.body, case.media_type = body | {"timeout": 0.01}, "application/json"
""".replace("LONGEST", str(LONGEST_S))


def test_the_routes_keep_to_the_document(main, hitl, tmp_path):
    form = hitl.ask("How many?", inputs=[Input("count", kind="number")], provider="local").id
    ran = hitl.ask("Run?", effect=Effect(("true",)), provider="local").id
    hitl.answer(ran, "approve")
    thread = hitl.threads.send("Port it", subject="Parser", agent="lead").id
    main.run("session", "ping", "--session", "s1")
    # Most calls go to things that exist.
    (tmp_path / "schemathesis.toml").write_text(f"""
hooks = "brief.py"

[dictionaries]
ids = {{ values = ["{form}", "{ran}", "{thread}", "s1"] }}

[parameters]
"path.id" = {{ dictionary = "ids", probability = 0.8 }}
""")
    (tmp_path / "brief.py").write_text(_BRIEF_WAITS)
    with Server(main) as server:
        done = subprocess.run(
            [
                Path(sys.executable).with_name("schemathesis"),
                *("run", f"{server.url}/api/v1/openapi.json", "--url", server.url),
                *("--header", f"Authorization: Bearer {server.token}", "--checks", _CHECKS),
                *("--phases", "examples,fuzzing", "--max-examples", _EXAMPLES, "--seed", "1"),
                *("--exclude-path", "/api/v1/stream", "--generation-database", "none"),
                *("--request-timeout", "20", "--no-color"),
            ],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
