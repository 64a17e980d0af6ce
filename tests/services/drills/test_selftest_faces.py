"""`drill selftest`, with an operator who follows its words in the inbox, a browser and Slack."""

import asyncio
import re

from support.browser import browser, expect, needs_chromium, web  # noqa: F401
from support.commands import eventually
from support.inbox import SEND, in_loop, inbox
from support.ntfy import press
from support.selftest import Selftest, all_pass, code_in, statuses
from support.server import Server

# ruff: noqa: F811


@in_loop
async def test_in_the_terminal_inbox(main, hitl):
    test = Selftest(main, "--face", "inbox")
    test.ready()
    async with inbox(main, size=(160, 60)) as person:
        while step := await asyncio.to_thread(next, test.steps(), None):
            await person.sees(step.title)
            if step.scenario == "steer":
                await person.press("tab")
                await person.sees(step.session)
                await person.press("g", "enter")
                await person.type(step.lines[0])
                await person.press(SEND)
                await person.sees("delivered")
                await person.press("escape", "escape")
                continue
            if step.scenario == "report":
                await person.press("tab", "tab")
                await person.until(
                    lambda: re.search(
                        r"\d{6} is the code.*to be read in the terminal", person.screen
                    )
                )
                step.lines = [code_in(person.screen, step, "in the terminal inbox")]
                await person.press("escape")
            await person.press("end")
            await person.reads(hitl.show(step.id))
            await person.press(re.search(r"press `?(a|r|Enter)\b", step.text)[1].lower())
            if step.scenario == "form":
                await person.press("down", " ", "tab")
                await person.type(step.fields["ticket"])
                await person.press("tab")
                step.lines = [step.fields["count"]]
            if step.lines:
                await person.type(step.lines[0])
            assert "Ctrl-S" in step.text
            await person.press(SEND)
    assert statuses(test.finish(), "inbox") == all_pass()


def test_in_slack_when_an_agent_with_a_thread_runs_it(main, slack):
    slack.start_bridge(main, slack_threads="all")
    env = slack.env | {"ACE_SESSION_ID": "agent"}
    test, person = Selftest(main, "--face", "slack", env=env), slack.owner
    test.next()
    person.mention("approve", slack.find("are you ready"))
    cards = []
    for step in test.steps():
        cards.append(card := slack.find(step.title))
        if step.scenario == "steer":
            person.ask(step.lines[0].removeprefix("/hitl "))
            continue
        if step.scenario == "mention":
            person.mention(step.lines[0].title(), card)
            continue
        person.click(card, re.search(r"[Pp]ress (.*) on this", step.text)[1])
        if step.scenario == "report":
            step.lines = [code_in(slack.find("to be read in Slack").text, step, "in Slack")]
        if step.scenario == "form":
            assert not person.dialog().submit({"Choice": "ship", **step.fields})
        elif step.lines:
            assert not person.dialog().submit(step.lines[0])

    assert statuses(test.finish(), "slack") == {"check": "pass", "mention": "pass"} | all_pass()
    slack.find("Self-test: passed", "PASS  slack: form")
    for card in cards:
        card.until(lambda now: not now.buttons)


def test_a_button_does_not_pass_for_a_mention(main, slack):
    slack.start_bridge(main)
    test = Selftest(main, "--face", "slack")
    test.ready()
    for step in test.steps():
        if step.scenario == "mention":
            slack.owner.click(slack.find(step.title), "Approve")
        else:
            test.hitl.answer(step.id, "reject")
    status, detail = test.finish(1)["by_name"]["slack mention"]
    assert status == "fail" and "not a mention" in detail


@needs_chromium
def test_on_the_web_page(main, web):
    def without_holds(route):
        """They would cost a second a step, and have tests of their own."""
        script = route.fetch()
        route.fulfill(response=script, body=script.text().replace("HOLD_MS[cause]", "0"))

    test, page = Selftest(main, "--face", "web"), web.open()
    page.page.route("**/core/guard.js", without_holds)
    page.page.reload()
    test.ready()
    for step in test.steps():
        if step.scenario == "steer":
            page.view("Sessions")
            page.row(step.session).click()
            page.field(f"Tell {step.session}").fill(step.lines[0])
            page.button("Send").click()
            expect(page.content).to_contain_text(step.lines[0])
            continue
        if step.scenario == "report":
            page.view("Reports")
            shown = page.row("to be read on the web page").inner_text()
            step.lines = [code_in(shown, step, "on the web page")]
        page.view("Questions")
        page.select(step.title)
        if step.scenario == "form":
            page.page.get_by_role("button", name="Ship").click()
            for name, value in step.fields.items():
                page.field(name).fill(value)
        elif step.scenario == "reject":
            page.button("Reject").click()
            page.field("Reason").fill(step.lines[0])
        elif step.lines:
            page.field("Answer").fill(step.lines[0])
        page.button(
            "Reject" if step.scenario == "reject" else "Send" if step.lines else "Approve"
        ).click()
    assert statuses(test.finish(), "web") == all_pass()


def test_by_a_notification_and_its_button(main, phone):
    with Server(main) as server:
        test = Selftest(main, "--face", "notifications")
        test.ready()
        step = test.next()
        code = re.search(r"code is (\d+)", str(phone.messages()))[1]
        test.run_as_told(step, **{"code1=CODE": f"code1={code}"})
        step = test.next()
        [message] = eventually(lambda: [m for m in phone.messages() if step.id in m["message"]])
        assert press(server, message["actions"][0]["url"]).status_code == 200
        assert statuses(test.finish(), "notifications") == {"alert": "pass", "approve": "pass"}
    eventually(lambda: "Self-test: passed" in str(phone.messages()))
