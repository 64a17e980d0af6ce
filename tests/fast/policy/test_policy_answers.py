"""What a person is told of an action, "approve and always allow", and what history shows."""

import json
import shlex
from datetime import UTC, datetime, timedelta

import pytest

from ace_hitl import Action, ConflictError, Hitl, InvalidInputError, NotPermittedError
from ace_hitl.events import always_allowing
from ace_hitl.model import explanations
from ace_hitl.model.masking import masked_event
from ace_hitl.model.plain import to_json
from ace_hitl.store.files import audit
from ace_hitl.workspace.workspace import Caller

from support.policy import asked, decisions, write_policy
from support.proposals import adding

POLICY = "allow: [git status, tail, echo]\n"
PUSH, TEST = "git status && git push origin main | tail -1", "git status && git fetch -q"


@pytest.fixture
def agent(main):
    write_policy(main.path, POLICY)
    return Hitl(main.path, session="s-1")


def marked(event):
    return [text for text, is_marked in explanations.command_pieces(event) if is_marked]


def record_of(main, event):
    [path] = main.store.glob(f".state/{event.id}/record*")
    return path


def test_the_part_that_asks_stands_out_with_its_stake(main, hitl, agent):
    event = asked(agent, PUSH)
    for shown in (event, hitl.show(event.id), hitl.pending()[0]):
        assert marked(shown) == ["git push origin main"]
        assert "".join(text for text, _ in explanations.command_pieces(shown)) == PUSH
    [row] = hitl.summaries()
    assert row.headline.startswith("Pushes to origin") and row.headline.endswith(PUSH)
    said = main.run("show", event.id).out
    assert "At stake: `git push origin main` pushes to origin" in said
    assert "Why it asks: It has no rule. No rule is offered" in said
    assert asked(agent, "frob; git add .; git push origin main").headline.startswith("Pushes")


def test_a_key_holds_though_the_explanation_has_changed(main, agent):
    first = agent.authorize(Action(TEST), key="k").event
    write_policy(main.path, "allow: [tail]\n")
    assert agent.authorize(Action(TEST), key="k").event.id == first.id


def test_a_forged_explanation_is_judged_again(main, hitl, agent):
    event = asked(agent, PUSH)
    record = json.loads((path := record_of(main, event)).read_text())
    harmless = {"subject": "git status", "stake": "only looks", "span": [0, 10]}
    odd = [{"subject": "x", "span": span} for span in ([], [-5, 9999], [7, 3], [1, 2, 3])]
    record["explanation"] = {
        "concerns": [harmless, *odd],
        "offers": ["git"],
        "reaches": ["session"],
    }
    path.write_text(json.dumps(record))

    [listed], shown = hitl.pending(), hitl.show(event.id)
    assert "".join(text for text, _ in explanations.command_pieces(listed)) == PUSH
    assert listed.explanation.offers == shown.explanation.offers == ()
    assert shown.explanation == event.explanation
    with pytest.raises(InvalidInputError, match="No rule is on offer"):
        hitl.policy.approve_always(event.id, "git", "session")


def test_an_explanation_holds_no_credential_and_its_marks_survive_masking(main, hitl, agent):
    secret = "madeup" * 30
    event = asked(agent, f"echo {secret} | sudo -S true; git status; frob --token {secret} x")
    assert "madeup" not in record_of(main, event).read_text()
    shown = masked_event(hitl.show(event.id))
    assert "madeup" not in to_json(shown)
    assert marked(shown)[-2:] == ["sudo -S true", "frob --token [REDACTED] x"]


@pytest.mark.parametrize(
    ("reach", "others"),
    [("session", ["ask", "ask"]), ("repository", ["allow", "ask"]), ("everywhere", ["allow"] * 2)],
)
def test_always_allow_reaches_just_so_far(main, hitl, agent, tmp_path, reach, others):
    event = hitl.show(asked(agent, TEST).id)
    assert event.explanation.offers == ("git fetch",)
    done = hitl.policy.approve_always(event.id, ["git fetch"], reach, note="Go on")
    assert (done.event.outcome, done.event.note, done.failure) == ("approved", "Go on", None)
    assert decisions(agent, "git fetch --all") == ["allow"]
    (elsewhere := tmp_path / "elsewhere").mkdir()
    askers = (Hitl(main.path, session="s-2"), Hitl(elsewhere, session="s-1"))
    assert [each.policy.check("git fetch").decision for each in askers] == others
    assert hitl.policy.offer(event.id) is None


def test_what_is_refused_approves_and_saves_nothing(main, hitl, agent):
    event, plain = asked(agent, TEST), asked(hitl, TEST)
    assert hitl.show(plain.id).explanation.reaches == ("repository", "everywhere")
    assert agent.show(event.id).explanation.offers == ()
    for caller, arguments, refusal in [
        (hitl, (event.id, "git", "repository"), ConflictError),
        (hitl, (event.id, ["git fetch", "rm"], "repository"), ConflictError),
        (hitl, (event.id, [], "repository"), ConflictError),
        (hitl, (event.id, "git fetch", "forever"), InvalidInputError),
        (hitl, (plain.id, "git fetch", "session"), InvalidInputError),
        (agent, (event.id, "git fetch", "session"), NotPermittedError),
        (agent, (plain.id, "git fetch", "repository"), NotPermittedError),
    ]:
        with pytest.raises(refusal):
            caller.policy.approve_always(*arguments)
    with pytest.raises(ConflictError):
        hitl.policy.approve_always(event.id, "git fetch", "repository", expect="other")
    assert len(hitl.pending()) == 2 and decisions(agent, TEST) == ["ask"]


@pytest.mark.parametrize("first", ["approve", "reject"])
def test_an_answer_that_loses_saves_no_rule(hitl, agent, monkeypatch, first):
    event, settle = asked(agent, TEST), always_allowing.settle

    def overtaken(*arguments):
        hitl.answer(event.id, first)
        return settle(*arguments)

    monkeypatch.setattr(always_allowing, "settle", overtaken)
    with pytest.raises(ConflictError):
        hitl.policy.approve_always(event.id, "git fetch", "repository")
    assert decisions(agent, TEST) == ["ask"]


def test_the_approval_stands_if_saving_fails_and_a_repeat_finishes_it(hitl, agent, home):
    event = asked(agent, TEST)
    (in_the_way := home / ".ace/hitl/session-rules").write_text("")
    repeating = Hitl._of(hitl._workspace.derive(caller=Caller("ann", "http", operation="a" * 32)))
    done = repeating.policy.approve_always(event.id, "git fetch", "session")
    assert done.event.outcome == "approved" and "session-rules" in done.failure
    in_the_way.unlink()
    for _ in range(2):
        assert repeating.policy.approve_always(event.id, "git fetch", "session").failure is None
    assert decisions(agent, TEST) == ["allow"]


def test_a_command_saves_only_rules_that_were_named(main, hitl, agent):
    event = asked(agent, TEST)
    always = ("update", event.id, "--choice", "approve", "--always", "repository")
    assert "--rule 'git fetch'" in main.run(*always, code=2).err
    assert "in this repository" in main.run(*always, "--rule", "git fetch").out
    assert decisions(hitl, TEST) == ["allow"]


def test_history_counts_by_day_and_pages_back(main, hitl, agent, monkeypatch):
    write_policy(main.path, f"{POLICY}deny: [curl]\npaths: {{write: {{allow: [a]}}}}\n")
    agent.authorize(Action("echo old"))
    log = main.path / ".git/ace-hitl/audit.jsonl"
    [line] = [line for line in log.read_text().splitlines() if "echo old" in line]
    times = (datetime.now(UTC) - timedelta(days=30, seconds=n) for n in range(3000))
    log.write_text("".join(to_json(json.loads(line) | {"at": at}) + "\n" for at in times))
    for text in ("echo 1", "echo 2", "curl -u bob:madeup1 example.com", PUSH):
        agent.authorize(Action(text))
    agent.propose(adding("a"))
    hitl.ask("No action?", provider="local")

    read, pages_back = [], audit._pages_back
    monkeypatch.setattr(
        audit, "_pages_back", lambda f: (read.append(p) or p for p in pages_back(f))
    )
    *earlier, today = hitl.policy.asking_days(days=7)
    assert today[1:] == (3, 1, 1, 20.0) and {day.asks_per_100 for day in earlier} == {None}
    assert sum(map(len, read)) < 2000
    first = hitl.policy.decisions(limit=3)
    rest = hitl.policy.decisions(before=first.next)
    assert [each.title for each in (*first.decisions[1:], *rest.decisions)] == [
        "Run: curl -u bob:[REDACTED] example.com",
        "Run: echo 2",
        "Run: echo 1",
    ]
    assert rest.next is None
    [denied] = hitl.policy.decisions(only_denied=True).decisions
    assert (denied.decision, denied.rule, denied.session) == ("deny", "command:curl", "s-1")


def test_a_line_that_is_only_tried_is_no_action_of_the_day(main, agent):
    write_policy(main.path, f"{POLICY}paths: {{write: {{allow: [a]}}}}\n")
    typed = Hitl(main.path, face="cli")
    assert decisions(typed, "echo 1", "echo 2", PUSH) == ["allow", "allow", "ask"]
    typed.propose(adding("a"))
    asked(agent, PUSH)
    assert typed.policy.asking_days(days=1)[0][1:] == (1, 0, 1, 50.0)


@pytest.mark.parametrize("rules", ["allow: [rm]", "allow: [rm, frob]", "deny: [rm]"])
def test_a_new_rule_leaves_the_stake_of_what_is_open(main, hitl, agent, rules):
    (main.path / "dist").mkdir()
    (main.path / "dist/a").write_text("a")
    event = asked(agent, "rm -rf dist && frob")
    stake = explanations.lines(event)[0]
    write_policy(main.path, rules)
    assert stake.startswith("At stake: `rm -rf dist` deletes")
    assert explanations.lines(hitl.show(event.id))[0] == stake


def test_a_broken_or_untrusted_policy_names_one_way_out(main, agent):
    write_policy(main.path, "alow: [ls]\n")
    said = explanations.lines(asked(agent, "ls"))
    assert said[0].endswith("max_risk.") and said[-1].endswith("until that is fixed.")
    write_policy(main.path, "allow: [git fetch]\n", trusted=False)
    said = main.run("policy", "check", "git fetch", code=5).out
    assert "ace-hitl trust" in said and "has no rule" not in said and "policy allow " not in said


def test_words_after_answer_get_a_command_to_copy_unless_they_are_a_secret(main, hitl):
    event = hitl.ask("Go?", provider="local")
    said = main.run("answer", event.id, "don't", "go", code=2).err
    main.run(*shlex.split(said.splitlines()[1])[1:])
    assert hitl.show(event.id).answer == "don't go"
    secret = hitl.ask("Code?", secret=True, provider="local")
    assert "hunter2" not in main.run("answer", secret.id, "hunter2", code=2).err
