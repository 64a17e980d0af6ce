"""No credential stays in the log or in a settled event, and none is missing while it is needed."""

import hashlib
import json
from pathlib import Path

import pytest

from ace_hitl import ConflictError, Content, DeclinedError, Effect, Hitl, HitlError, Input

from support.commands import rewrite
from support.hooks import Host
from support.policy import approved, asked, decisions
from support.proposals import adding

TOKEN = "madeup0token"
CURL = f'curl -H "Authorization: Bearer {TOKEN}" https://example.com'
MASKED = CURL.replace(TOKEN, "[REDACTED]")


def holding(folder, text=TOKEN):
    return [
        path
        for path in Path(folder).rglob("*")
        if text in path.name or (path.is_file() and text.encode() in path.read_bytes())
    ]


def test_a_rejected_write_to_a_secret_file_leaves_nothing(main, hitl, tmp_path):
    host, content = Host(main), f"REGION={TOKEN}\n"
    hook, event = host.prompts("Write", {"file_path": f"{main.path}/.env", "content": content})
    assert content in main.run("show", event.id).out
    assert not holding(main.path / ".git/ace-hitl/open")
    hitl.answer(event.id, "reject")
    assert host.output(hook)["hookSpecificOutput"]["decision"]["behavior"] == "deny"

    assert not holding(tmp_path)
    after = hitl.show(event.id)
    assert "REGION=[REDACTED]" in after.context
    assert (after.problem, after.digest) == (None, event.digest)
    asked_as = event.context.encode()
    named = {"bytes": len(asked_as), "sha256": hashlib.sha256(asked_as).hexdigest()}
    assert hitl.log(event.id)[0].details["context"] == named


def test_an_approval_is_whole_until_it_is_used_and_can_be_read_again(main, hitl, tmp_path):
    agent = Hitl(main.path, face="mcp", session="agent")
    event = asked(agent, CURL)
    assert (event.title, event.action.command) == (f"Run: {MASKED}", CURL)
    assert hitl.answer(event.id, "approve").action.command == CURL
    assert agent.wait(event.id).action.command == CURL
    assert not holding(tmp_path)
    again = agent.wait(event.id)
    assert (again.outcome, again.action.command, again.problem) == ("approved", MASKED, None)

    assert hitl.policy.offer(event.id) is None
    with pytest.raises(HitlError, match="credential"):
        hitl.policy.save(event.id)
    hitl.policy.save(event.id, prefix="curl -H")
    assert decisions(hitl, CURL) == ["allow"]
    assert not holding(tmp_path)


def test_no_rule_carries_a_credential_of_an_unused_approval(hitl):
    event_id = approved(hitl, CURL)
    for prefix in (None, CURL):
        with pytest.raises(HitlError, match="credential"):
            hitl.policy.save(event_id, prefix=prefix)


def test_another_command_cannot_pass_for_the_masked_one(main, hitl):
    event_id = approved(hitl, CURL)
    hitl.wait(event_id)
    rewrite(hitl.show(event_id).path, "curl -H", "rm -r")
    assert "not what was settled" in hitl.show(event_id).problem
    path = main.store / ".state" / event_id / "record.json"
    path.write_text(
        json.dumps(json.loads(path.read_text()) | {"masked": hitl.show(event_id).digest})
    )
    with pytest.raises(ConflictError, match="no proof"):
        hitl.policy.save(event_id, prefix="rm -r")


def test_a_report_keeps_none_and_an_output_only_until_its_asker_has_had_time(
    main, hitl, tmp_path, monkeypatch
):
    Hitl(main.path, session="s-1").sessions.report(f"Ran {CURL}")
    assert not holding(tmp_path)
    mint = Effect(("sh", "-c", "printf 'API_TO%s=made%s' KEN up0token"))
    event = hitl.ask("Go?", effect=mint, provider="local")
    hitl.answer(event.id, "approve")
    for _ in range(2):
        assert hitl.wait(event.id).effect.output == f"API_TOKEN={TOKEN}"
    hitl.summaries()
    monkeypatch.setattr("ace_hitl.lifecycle.secrets.LIFETIME_S", 0)
    hitl.summaries()
    assert not holding(tmp_path)


def test_an_effect_runs_whole_and_a_masked_one_never(main, hitl, tmp_path):
    effect = Effect(("sh", "-c", 'echo "$2"; [ ${#2} = 12 ]', "name", "--token", TOKEN))
    ran, refused = (hitl.ask("Go?", effect=effect, provider="local") for _ in range(2))
    hitl.answer(ran.id, "approve")
    hitl.answer(refused.id, "reject")
    assert not holding(tmp_path)
    done = hitl.wait(ran.id)
    assert (done.effect.state, done.effect.output, done.problem) == (
        "succeeded",
        "[REDACTED]\n",
        None,
    )
    with pytest.raises(ConflictError, match=r"masked.*asked again"):
        hitl.update(refused.id, answer="approve", amend=True)
    with pytest.raises(DeclinedError):
        hitl.wait(refused.id)


def test_a_failed_effect_is_whole_until_a_person_has_seen_it(hitl, tmp_path):
    event = hitl.ask("Go?", effect=Effect(("false", f"--token={TOKEN}")), provider="local")
    hitl.answer(event.id, "approve")
    assert TOKEN in hitl.duty().escalated[0].effect.argv[1]
    hitl.acknowledge(event.id)
    assert not holding(tmp_path)


@pytest.mark.parametrize("ending", ["reject", "cancel", "apply"])
def test_a_proposals_diff_is_masked_at_its_end(main, hitl, ending):
    event = hitl.propose(adding(".env", f"REGION={TOKEN}"))
    if ending == "cancel":
        hitl.cancel(event.id)
    else:
        hitl.answer(event.id, "reject" if ending == "reject" else "approve")
    if ending == "apply":
        hitl.wait(event.id)
        hitl.apply(event.id)
    assert holding(main.path) == [main.path / ".env"] * (ending == "apply")
    assert "+REGION=[REDACTED]" in hitl.diff(event.id)
    assert hitl.show(event.id).problem is None


def test_a_stale_save_is_masked_again_and_the_persons_answer_stays(main, hitl):
    event = hitl.ask(f"Is TOKEN={TOKEN} right?", confirm=False, provider="local")
    path = Path(event.path)
    stale = path.read_text()
    hitl.answer(event.id, "Use PASSWORD=madeup1answer")
    hitl.wait(event.id)
    path.write_text(stale)
    assert hitl.wait(event.id).answer == "Use PASSWORD=madeup1answer"
    assert not holding(main.path)
    assert "madeup1answer" not in main.run("log").out


def test_an_event_that_asks_for_a_secret_is_masked_too(main, hitl):
    event = hitl.ask(f"The code for TOKEN={TOKEN}?", secret=True, provider="local")
    hitl.answer(event.id, "424242")
    assert hitl.consume(event.id).answer == "424242"
    after = hitl.show(event.id)
    assert (after.problem, after.refused, holding(main.path)) == (None, (), [])


def test_every_kind_of_step_is_masked_or_named_by_its_hash(main, hitl):
    (main.path / ".ace/hitl").mkdir(parents=True)
    (main.path / ".ace/hitl/policy.yml").write_text("deny:\n  - curl\n")
    assert decisions(hitl, CURL) == ["deny"]
    event = hitl.create(f"Try {CURL}")
    hitl.update(event.id, set={"api_key": TOKEN})
    hitl.cancel(event.id, reason=CURL)
    hitl.sessions.report("A plain report")
    main.run("thread", "send", "--subject", CURL, "--body", "A plain body")
    log = main.run("log", "--json").out
    assert log.count("[REDACTED]") > 5 and "hitl.policy.denied" in log
    assert TOKEN not in log and "A plain" not in log


@pytest.mark.parametrize("lagging", [("*.md",), ("*.md", "attachments/*")])
def test_files_that_a_crash_left_behind_the_record_are_masked_next(main, hitl, lagging):
    event = hitl.propose(adding(".env", f"REGION={TOKEN}"), title=CURL)
    folder = Path(event.path).parent
    before = {path: path.read_bytes() for pattern in lagging for path in folder.glob(pattern)}
    hitl.cancel(event.id)
    for path, content in before.items():
        path.write_bytes(content)
    after = hitl.show(event.id)
    assert (after.problem, after.digest, holding(main.path)) == (None, event.digest, [])
    assert "[REDACTED]" in hitl.diff(event.id)


@pytest.fixture
def later(monkeypatch):
    """Call it to have the ten minutes pass."""
    return lambda: monkeypatch.setattr("ace_hitl.lifecycle.secrets.LIFETIME_S", 0)


def test_an_answer_is_whole_until_its_asker_has_had_time_and_then_says_so(
    main, hitl, tmp_path, later
):
    event = hitl.ask("Which?", confirm=False, provider="local")
    hitl.threads.reply(event.id, f"Like {CURL}?", agent="bob")
    hitl.answer(event.id, f"Use API_TOKEN={TOKEN}")
    lagging = Path(event.path).read_text()
    assert [hitl.wait(event.id).answer for _ in range(2)] == [f"Use API_TOKEN={TOKEN}"] * 2
    hitl.update(event.id, move_to="archive")
    later()
    assert hitl.pending() == []
    assert not holding(tmp_path)
    assert not [*main.store.glob(f".state/*/{event.id}")]

    Path(hitl.show(event.id).path).write_text(lagging)
    after = hitl.show(event.id)
    assert (after.answer, after.answer_masked) == ("Use API_TOKEN=[REDACTED]", True)
    assert (after.refused, after.problem, holding(tmp_path)) == ((), None, [])
    assert "no longer kept" in main.run("show", event.id).out
    assert [step.name for step in hitl.log(event.id)].count("hitl.event.answered") == 1
    for _ in ("with its record", "without"):
        assert main.run("wait", event.id, "--json", code=4).error["code"] == "masked"
        (main.store / ".state" / event.id / "record.json").unlink(missing_ok=True)


def test_an_answer_that_nobody_collects_is_kept_for_a_month(hitl, tmp_path, later, monkeypatch):
    event = hitl.create("Which?")
    hitl.answer(event.id, f"API_TOKEN={TOKEN}")
    later()
    assert hitl.show(event.id).answer == f"API_TOKEN={TOKEN}"
    monkeypatch.setattr("ace_hitl.lifecycle.masking.UNREAD_LIFETIME_S", 0)
    hitl.pending()
    assert not holding(tmp_path)


def test_a_note_a_value_a_reason_and_a_refused_edit_go_too(main, hitl, tmp_path, later):
    noted = asked(agent := Hitl(main.path, face="mcp", session="agent"), "make")
    hitl.answer(noted.id, "approve", note=CURL)
    form = hitl.ask("Who?", inputs=[Input("user"), Input("password")], provider="local")
    hitl.answer(form.id, inputs={"user": "bob", "password": f"a&b {TOKEN}"})
    assert agent.wait(noted.id).note == CURL
    assert hitl.wait(form.id).values["password"] == f"a&b {TOKEN}"
    hitl.cancel((cancelled := hitl.create("Go?")).id, reason=CURL)
    Path(cancelled.path).write_text(f"{Path(cancelled.path).read_text()}\n{CURL}\n")
    assert hitl.show(cancelled.id).refused[0].text == CURL
    later()
    hitl.pending()
    assert not holding(tmp_path)
    again = agent.wait(noted.id)
    assert (again.outcome, again.note, again.answer_masked) == ("approved", MASKED, True)
    assert hitl.show(form.id).values == {"user": "bob", "password": "[REDACTED]"}


def test_a_threads_messages_go_when_it_has_ended_and_they_are_read(main, hitl, tmp_path, later):
    later()
    payload = json.dumps({"token": TOKEN, "tries": 2})
    thread = hitl.threads.send(Content(None, CURL, payload), subject=CURL, agent="lead")
    hitl.pending()
    assert hitl.threads.claim(thread.id, agent="worker").messages[0].body == CURL
    hitl.threads.done(thread.id, f"API_TOKEN={TOKEN}", agent="worker")
    hitl.pending()
    assert TOKEN in hitl.threads.wait_reply(thread.id, agent="lead").message.summary
    hitl.pending()
    assert not holding(tmp_path)
    task, claim, _ = hitl.threads.show(thread.id).messages
    assert (task.body, task.masked, claim.masked) == (MASKED, True, False)
    assert json.loads(task.payload_json) == {"token": "[REDACTED]", "tries": 2}
    assert "no longer kept" in main.run("thread", "show", thread.id).out


def test_a_sessions_message_goes_once_it_is_delivered(main, hitl, tmp_path):
    agent = Hitl(main.path, session="s-1").sessions
    agent.ping(message=CURL)
    hitl.sessions.tell("s-1", CURL)
    assert agent.inbox(peek=True).messages[0].text == CURL
    assert agent.inbox().messages[0].text == CURL
    assert not holding(tmp_path)
    agent.reply(f"Ran {CURL}")
    assert not holding(tmp_path)


def test_a_resume_command_is_not_given_the_answer_so_that_stays_until_it_is_read(
    main, hitl, monkeypatch
):
    event = hitl.create("Which?", resume="true")
    assert "mode=command" in main.run("update", event.id, "--answer", CURL, "--resume").out
    monkeypatch.setattr("ace_hitl.lifecycle.secrets.LIFETIME_S", 0)
    hitl.pending()
    assert hitl.wait(event.id).answer == CURL


def test_the_rest_of_a_message_that_a_hook_cuts_is_whole_until_the_reply(main, hitl, tmp_path):
    agent = Hitl(main.path, session="s-1").sessions
    agent.ping()
    hitl.sessions.tell("s-1", "A step.\n" * 1500 + CURL)
    agent.inbox()
    assert CURL in main.run("session", "show", "s-1").out
    agent.reply("Done")
    assert not holding(tmp_path)
