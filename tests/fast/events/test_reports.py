"""Reports are read once they are opened, and an unread error stays."""

import shutil

from ace_hitl import Hitl

from support.inbox import SEND, in_loop, inbox


def unread(hitl, **options):
    return [report.text for report in hitl.sessions.reports(**options) if not report.read]


def test_marks_are_kept_backed_up_and_pruned(main, hitl):
    agent = Hitl(main.worktree("agent").path)
    error = agent.sessions.report("Disk full", level="error")
    first, _, last = (hitl.sessions.report(text) for text in ("One", "Two", "Three"))
    agent.sessions.report("Four")

    assert unread(hitl, latest=1, unread_errors=True) == ["Disk full", "Four"]
    assert unread(hitl, latest=1, level="error") == ["Disk full"]
    hitl.sessions.mark_read([first.id, "msg-0000000000000000", "../x"])
    hitl.sessions.mark_read(last.id)
    assert unread(hitl) == ["Disk full", "Two", "Four"]
    assert "Disk full" in main.run("reports", "--level", "error", "--mark-read").out
    assert unread(hitl, latest=1, unread_errors=True) == ["Four"]
    assert agent.sessions.show_report(error.id).read
    main.run("reports", "--level", "fatal", code=2)

    shutil.rmtree(main.store)
    assert unread(Hitl(main.path)) == ["Two", "Four"]

    assert hitl.prune(0).reports == 5
    assert not [*main.path.glob("**/reports-read/0*")]
    agent.sessions.report("Again", level="error")
    assert unread(hitl, level="error") == ["Again"]


@in_loop
async def test_the_inbox_keeps_an_old_error_and_agrees_with_other_faces(main, hitl):
    hitl.sessions.report("Oldest")
    error = hitl.sessions.report("Disk full", level="error")
    steps = [hitl.sessions.report(f"Step {number}.") for number in range(101)]

    async with inbox(main) as person:
        feed = person.app.state.report_list
        await person.sees("Reports 101 new")
        await person.press("R", "escape")
        await person.sees("Reports 100 new")
        hitl.sessions.mark_read([steps[50].id])
        await person.sees("Reports 99 new")
        assert not hitl.sessions.show_report(error.id).read

        await person.press("R", "f")
        await person.sees("only error", "▌✗ Disk full", "1/1")
        await person.press("f")
        await person.sees("No report has the level warning")
        await person.until(lambda: hitl.sessions.show_report(error.id).read)
        await person.press(*"fff")
        await person.until(lambda: len(feed.rows) == 100 and "only" not in person.screen)
        await person.press("G")
        await person.until(lambda: feed.rows[-1].text == "Oldest")
        await person.drawn()
        await person.press("d", SEND)
        await person.until(lambda: not unread(hitl))
