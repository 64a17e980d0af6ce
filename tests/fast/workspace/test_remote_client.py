"""The client of a server, in what does not depend on that server's store."""

import pytest

from ace_hitl import Effect, HitlError
from ace_hitl.workspace.connection import Endpoint

from support.commands import shell_effect
from support.retries import proxy
from support.team import Team


@pytest.fixture
def team(main):
    with Team(main) as made:
        yield made


def test_git_clean_takes_no_effect_from_an_asker_on_a_server(team):
    agent, person = team.machine("builder"), team.machine("on-call", "operator")
    event_id = agent.json("ask", "Deploy?", *shell_effect("git clean -xdfq; printf once"))["id"]
    agent.git("clean", "-xdfq")
    person.run("update", event_id, "--answer", "approve")

    assert agent.json("wait", event_id)["effect"]["output"] == "once"


def test_an_ask_that_got_no_reply_is_finished_by_a_repeat_of_its_key(team):
    agent, hitl = team.machine("builder"), team.machine("on-call", "operator").hitl()

    def ask(key, variables=None):
        return agent.hitl(variables).ask("Go?", key=key, effect=Effect(("sh", "-c", "cat >> runs")))

    with proxy(team.server, lambda *_: None) as deaf:
        for key in ("approved", "cancelled"):
            with pytest.raises(HitlError, match="may have been taken"):
                ask(key, deaf | {"ACE_HITL_RETRY_FOR": "0.01"})
    approved, cancelled = hitl.pending()
    hitl.answer(approved.id, "approve"), hitl.cancel(cancelled.id)
    assert ask("cancelled").open
    assert ask("approved").id == approved.id
    assert agent.hitl().wait(approved.id, timeout=10).effect.state == "succeeded"
    assert (agent.path / "runs").read_text() == "approve\n"


@pytest.mark.parametrize(
    ("variables", "code", "words"),
    [
        ({"ACE_HITL_URL": "hitl.example.invalid"}, 2, "must be a server's address"),
        ({"ACE_HITL_URL": "http://me:hunter2@127.0.0.1"}, 2, "no password"),
        ({"ACE_HITL_URL": "http://127.0.0.1:9"}, 9, "ACE_HITL_TOKEN is not set"),
        ({"ACE_HITL_URL": "http://127.0.0.1:9", "ACE_HITL_RETRY_FOR": "soon"}, 2, "such as 30s"),
    ],
)
def test_bad_variables_are_named_and_nothing_goes_to_the_files(main, variables, code, words):
    said = main.run("ask", "Go?", env=variables, code=code).err
    assert words in said and "hunter2" not in said
    assert not main.store.exists()


def test_a_wrong_address_or_token_names_its_variable(team):
    agent, url = team.machine("builder"), team.server.url
    for name, value, code in (
        ("ACE_HITL_URL", url.replace("http:", "https:"), "not_a_server"),
        ("ACE_HITL_URL", f"{url}/inbox", "not_a_server"),
        ("ACE_HITL_TOKEN", "wrong", "unauthorized"),
    ):
        with pytest.raises(HitlError, match=name) as refusal:
            agent.hitl({name: value}).pending()
        assert refusal.value.code == code
    with pytest.raises(HitlError, match="Upgrade it"):
        Endpoint(url, agent.variables["ACE_HITL_TOKEN"]).post("newer", b"{}", None)
