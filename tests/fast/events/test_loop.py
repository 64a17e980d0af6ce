"""The whole loop: ask in a worktree, answer from the main checkout, wake, run the effect."""

from support.commands import answer_by_hand, effect, eventually, script, shell_effect

LAB = {"HERDR_SESSION": "lab", "HERDR_PANE": "w1:p2"}


def test_an_event_goes_from_create_to_resume(main):
    answer = "Use JWT with server-side refresh tokens."
    event = main.create("Which auth strategy?", "--kind", "decision", "-Q", "JWT or sessions?")
    named = f"{event['id']} Which auth strategy?"

    assert f"○   {event['id']}  Which auth" in main.run("list", "--scope", "all").out
    assert "- JWT or sessions?\n" in main.run("show", event["id"], "--content").out
    assert main.run("update", event["id"], "--answer", answer).out == (
        f"HITL event updated: {named}\n"
    )
    assert main.run("wait", event["id"]).out == f"HITL event answered: {named}\nAnswer: {answer}\n"
    resumed = main.run("update", event["id"], "--answer", answer, "--resume")
    assert "a waiter already has the answer" in resumed.out


def test_a_failed_effect_leaves_the_answer_standing_and_shows_in_duty(main):
    options = ("--work", "W685", *effect("false"), "--effect-cwd", main.path)
    event = main.json("ask", "Proceed with deploy?", *options, env=LAB)

    assert main.run("deliver", event["id"], stdin="yes\n").json["delivered"] is True

    [escalated] = main.run("duty").json["escalated"]
    assert escalated["id"] == event["request_id"]
    assert (escalated["effect_state"], escalated["effect"]["exit_status"]) == (
        "callback-escalated",
        1,
    )
    assert main.show(event["id"])["answer"] == "yes"
    assert "Effect callback: escalated" in main.run("wait", event["id"], code=8).out


def test_blocked_askers_in_three_worktrees_each_get_their_own_answer(main, hitl, tmp_path):
    one, two, three = (main.worktree(name) for name in ("one", "two", "three"))
    trees = {"update": one, "deliver": two, "edit": three, "hand": one}
    askers = {
        way: tree.start(
            *("ask", way, "--provider", "local", "--wait", "--json"),
            *shell_effect('echo "$1" >> "$2.out"', "{answer}", way),
        )
        for way, tree in trees.items()
    }
    eventually(lambda: sum(event.waiting for event in hitl.pending()) == 4)
    events = {event.title: event for event in hitl.pending()}
    editor = script(tmp_path / "editor", 'echo "by edit" >> "$1"')

    main.run("update", events["update"].id, "--answer", "by update")
    main.run("deliver", events["deliver"].request_id, stdin="by deliver\n")
    main.run("edit", events["edit"].id, env={"EDITOR": str(editor)})
    answer_by_hand(events["hand"].path, "by hand")

    for way, asker in askers.items():
        woken = asker.finish().json
        assert (woken["answer"], woken["effect"]["state"]) == (f"by {way}", "succeeded")
        assert (trees[way].path / f"{way}.out").read_text() == f"by {way}\n"
