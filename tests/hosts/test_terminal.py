"""Each real host on a terminal, after `init --agent`. The test plays model, user and operator."""

import pytest

from hosts.claude_host import RATE_LIMIT
from hosts.mock_model import Call
from hosts.real_host import the_question, until

OPTIONS = [{"label": label, "description": "It works"} for label in ("Postgres", "SQLite")]
WAKING_LINE = "There is news from the operator"


def begin(host, **how):
    terminal = host.interactive(**how)
    terminal.submit("Begin work")
    host.model.next_request()
    return terminal


def rests(hitl):
    until(lambda: [session.status for session in hitl.sessions.list()] == ["idle"])


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_late_answer_wakes_an_idle_session_once(host, main, hitl):
    host.plug_in()
    host.allow_our_command()
    terminal, model = begin(host), host.model
    model.does(host.shell("ace-hitl ask 'Which colour?'"))
    [event] = hitl.pending(scope="all")
    model.play("I will wait")
    terminal.wait_for("Worked for" if host.name == "codex" else "· done")

    main.run("update", event.id, "--answer", "Deep purple")
    news = model.next_request().news
    assert WAKING_LINE in news and "Deep purple" in news
    model.play("Painted")
    rests(hitl)

    main.run("tell", event.session, "Add a second coat")
    news = model.next_request().news
    assert "second coat" in news and "Deep purple" not in news
    model.play("Painted twice")
    rests(hitl)
    assert hitl.sessions.messages(event.session)[-1].text == "Painted twice"

    terminal.submit("Anything else")
    request = model.next_request()
    assert "Anything else" in request.news and request.text.count(WAKING_LINE) == 2


@pytest.mark.parametrize("name", ["claude"])
def test_claude_is_woken_after_an_error_and_news_at_a_stop_is_none(host, main, hitl):
    host.plug_in()
    terminal, model = begin(host), host.model
    model.play("Begun")
    rests(hitl)
    [session] = hitl.sessions.list()
    # This uses up the listener that the last stop left.
    main.run("tell", session.id, "Use the blue paint")
    model.next_request()
    model.play(RATE_LIMIT)
    rests(hitl)
    [report] = until(hitl.sessions.reports)
    assert "429" in report.text

    main.run("tell", session.id, "Try again")
    request = model.next_request()
    assert "Try again" in request.news and "blue paint" in request.text
    main.run("tell", session.id, "Then wash the brush")
    assert "Then wash the brush" in model.does("It is blue")
    model.play("It is clean")
    terminal.wait_for("It is clean")
    assert "Stop hook says" in terminal.screen and "hook error" not in terminal.screen


@pytest.mark.parametrize("name", ["claude"])
def test_claudes_own_prompt_and_the_event_close_each_other(host, main, hitl):
    host.plug_in("--approvals")
    terminal, model, dialog = begin(host), host.model, "Do you want to proceed?"

    model.play(host.guarded("touch by-operator"))
    terminal.wait_for(dialog)
    main.run("update", the_question(hitl).id, "--answer", "approve")
    model.next_request()
    until(lambda: dialog not in terminal.screen)
    assert (host.tree.path / "by-operator").exists()

    model.play(host.guarded("touch by-user"))
    event = the_question(hitl)
    terminal.answer(dialog, "Enter")
    assert event.id not in model.next_request().news
    assert (host.tree.path / "by-user").exists()
    assert hitl.show(event.id).state == "cancelled"

    model.play(host.guarded("touch by-nobody"))
    event = the_question(hitl)
    terminal.answer(dialog, "Escape")
    until(lambda: hitl.show(event.id).state == "cancelled")
    assert not (host.tree.path / "by-nobody").exists()


@pytest.mark.parametrize("name", ["claude"])
@pytest.mark.parametrize("mode", ["default", "auto"])  # It refuses bypassPermissions to root.
def test_claudes_own_question_is_answered_from_the_command_line(host, main, hitl, mode):
    host.plug_in("--approvals")
    begin(host, mode=mode)
    answer_its_question(host, main, hitl)


@pytest.mark.parametrize("name", ["claude"])
def test_claudes_questions_come_together_with_their_previews(host, hitl):
    host.plug_in("--approvals")
    host.embedded()
    host.model.next_request()
    options = [each | {"preview": f"{each['label']}.connect()"} for each in OPTIONS]
    calls = [host.question(text, options) for text in ("For tests?", "For production?")]
    questions = [call.arguments["questions"][0] for call in calls]
    host.model.play(calls[0]._replace(arguments={"questions": questions}))

    until(lambda: [event.waiting for event in hitl.pending(scope="all")] == [True, True])
    first, second = hitl.pending(scope="all")
    assert "SQLite.connect()" in second.context
    hitl.answer(second.id, "postgres")
    hitl.answer(first.id, "sqlite")
    news = host.model.next_request().news
    assert f'"{first.title}"="SQLite"' in news and f'"{second.title}"="Postgres"' in news


@pytest.mark.parametrize("name", ["codex"])
def test_codexs_own_question_is_answered_from_the_command_line(host, main, hitl):
    host.plug_in("--approvals")
    terminal = host.interactive()
    terminal.press("BTab")  # Only Plan mode has the tool.
    terminal.wait_for("Plan mode")
    terminal.submit("Begin work")
    host.model.next_request()
    answer_its_question(host, main, hitl)


@pytest.mark.parametrize("name", ["gemini"])
def test_geminis_own_question_and_its_plan_are_answered_from_the_command_line(host, main, hitl):
    host.plug_in("--approvals")
    terminal, model = begin(host), host.model
    answer_its_question(host, main, hitl)

    def approve(call):
        model.play(call)
        hitl.answer(the_question(hitl).id, "approve")

    approve(Call("enter_plan_mode", {"reason": "It is large"}))
    terminal.answer("Allow once", "Enter")
    model.next_request()
    approve(Call("write_file", {"file_path": "plan.md", "content": "Paint it blue"}))
    model.next_request()
    model.play(Call("exit_plan_mode", {"plan_filename": "plan.md"}))
    event = the_question(hitl)
    assert event.title == "Carry out the plan" and "Paint it blue" in event.context
    hitl.answer(event.id, "no, make it green")
    assert "make it green" in model.next_request().news


@pytest.mark.parametrize("name", ["gemini"])
def test_with_no_answer_gemini_shows_its_prompt_even_in_yolo_mode(host, hitl):
    host.plug_in("--approvals", "--timeout", "1s")
    terminal = begin(host, mode="yolo")
    host.model.play(host.guarded("touch unanswered"))
    terminal.wait_for("Allow once")
    assert "Nobody approved this in time" in terminal.screen
    assert not (host.tree.path / "unanswered").exists()


def answer_its_question(host, main, hitl):
    host.model.play(host.question("Which database?", OPTIONS))
    event = the_question(hitl)
    assert event.title == "Which database?"
    main.run("update", event.id, "--answer", "sqlite")
    news = host.model.next_request().news
    assert "SQLite" in news and "Postgres" not in news
