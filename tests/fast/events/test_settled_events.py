"""What lists, receipts and the search say of an event that is settled."""

import pytest

from ace_hitl import Action, Artifact, ChangedFile, Choice, Content, Effect
from ace_hitl.agents.asking import state_of

from support.commands import eventually
from support.inbox import in_loop, inbox
from support.proposals import diff_of

DATABASES = [Choice("pg", "Postgres"), Choice("my", "MariaDB")]


@pytest.fixture(autouse=True)
def _no_pane(home, monkeypatch):
    monkeypatch.setenv("ACE_HITL_PROVIDER", "local")


def expired(hitl, title):
    event = hitl.ask(title, expires=0.01)
    return eventually(lambda: not (now := hitl.show(event.id)).open and now)


def test_the_search_finds_labels_context_commands_and_the_answerer(hitl):
    picked = hitl.answer(hitl.ask("Which?", choices=DATABASES).id, choices=["pg"])
    wanted = {
        "postgres": picked,
        f"{picked.answered_by} which": picked,
        "invoices": hitl.ask("Why?", body="The invoices are late."),
        "touch vacuumed": hitl.ask("Run?", effect=Effect(("touch", "vacuumed"))),
        "terraform": hitl.authorize(Action("terraform apply"), title="Go?").event,
        "superseded": hitl.cancel(hitl.ask("Old?").id, reason="Superseded"),
    }
    for words, event in wanted.items():
        assert [row.id for row in hitl.summaries(search=words)] == [event.id], words
    assert hitl.summaries(search="recommended") == []  # A key of the JSON.


def test_list_and_show_say_how_each_ended(main, hitl):
    picked = hitl.answer(hitl.ask("Which?", choices=DATABASES).id, choices=["pg"])
    hitl.answer(hitl.ask("Deploy?", confirm=True).id, "reject")
    hitl.cancel(hitl.ask("Dropped?").id, reason="expired")
    expired(hitl, "Late?")

    rows = [(row[0], row.split(maxsplit=2)[2]) for row in main.run("list").out.split("\n")[:4]]

    assert rows == [
        ("✓", "Which?"),
        ("✗", "Deploy? — rejected"),
        ("✗", "Dropped? — cancelled"),
        ("✗", "Late? — expired"),
    ]
    assert "Answer: pg\nChosen: Postgres (pg)\n" in main.run("show", picked.id).out


@in_loop
async def test_the_inbox_shows_labels_and_orders_by_the_answer(main, hitl):
    first = hitl.ask("Which?", choices=DATABASES)
    expired(hitl, "Late?")
    hitl.answer(first.id, choices=["pg"])

    async with inbox(main) as person:
        await person.press("s")
        await person.sees("▌✓ Which?", "Postgres (pg)", " expired")
        assert "cancelled" not in person.screen
        await person.press("/", *"postgres", "enter")
        await person.until(
            lambda: [row.id for row in person.app.state.event_list.rows] == [first.id]
        )


@in_loop
async def test_a_proposal_says_what_it_deletes_and_renames(main, hitl):
    diff = diff_of(
        main,
        "seq 9 > edited; seq 20 40 > 'old name'; echo 1 > göne; echo 2 > emptied",
        "echo 10 >> edited; mv 'old name' 'new name'; rm göne; : > emptied; echo 3 > added",
    )
    (main.path.parent / "change.diff").write_bytes(diff)
    lost = ["Deletes: 'göne'", "Renames: 'old name' → 'new name'", "Empties: emptied"]
    terms = "\n".join([*lost, "Changes: edited", "Adds: added"])

    assert terms in main.run("propose", "--diff", "../change.diff").out
    [event] = hitl.pending()
    assert event.title == (
        "Delete göne; rename old name to new name; empty emptied; change added, edited"
    )
    assert ChangedFile("old name", "renamed", "new name") in event.changed_files
    assert terms in main.run("show", event.id).out
    assert terms in main.run("answer", event.id, code=5).out
    async with inbox(main, event, size=(100, 50)) as person:
        await person.sees(*lost)


@in_loop
async def test_an_artifact_is_shown_as_a_file(main, hitl):
    event = hitl.ask("Good?")
    said = Content(body="See this.", artifacts=(Artifact("/out/run.txt", "log", '{"lines": 3}'),))
    hitl.threads.reply(event.id, said, agent="asker")

    async with inbox(main, event, size=(80, 40)) as person:
        await person.sees("▪ run.txt · log", "    /out/run.txt", '    {"lines": 3}')


def test_an_agent_is_not_told_of_a_deadline_that_its_question_never_had(hitl):
    cancelled = hitl.cancel(hitl.create("Renew the certificate?").id, reason="expired")
    assert state_of(cancelled).status == "cancelled"
