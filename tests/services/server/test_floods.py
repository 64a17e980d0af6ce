"""A server's flood limits and guards hold for REST and for our own clients alike."""

import pytest

from ace_hitl import HitlError, InvalidInputError

from support.server import ask, code_of
from support.team import Team

LOW_LIMITS = """
from ace_hitl.model import floods
floods.WRITES = floods.WRITES._replace(most=2)
floods.CLIENT_WRITES = floods.CLIENT_WRITES._replace(most=3)
"""


def test_writes_are_limited_through_each_face_and_answers_are_not(main, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(LOW_LIMITS)
    with Team(main, env={"PYTHONPATH": str(tmp_path)}) as team:
        api, first = team.server.api, ask(team.server)
        # It takes two verbs, and counts once.
        second = api.post("/policy/authorize", json={"command": "make"}).json()["event"]["id"]
        for path, body in {"/events": {"question": "Go?"}, "/reports": {"text": "Hi"}}.items():
            assert code_of(api.post(path, json=body)) == (429, "flood")
        assert api.post(f"/events/{first}/answer", json={"answer": "Yes"}).is_success
        assert api.post("/sessions/other/ping").is_success

        client = team.machine("builder").hitl({"ACE_HITL_RETRY_FOR": "1s"}, session="s-1")
        with pytest.raises(InvalidInputError, match="cannot be edited through a server"):
            client.update(second, set={"resume_instructions": "touch it"})
        client.policy.check("make")
        client.sessions.ping()
        for write in (client.sessions.ping, lambda: client.policy.check("make")):
            with (
                client.retrying_for(0.01),
                pytest.raises(HitlError, match=r"3 new .* It was tried"),
            ):
                write()
        assert client.cancel(second).state == "cancelled"
