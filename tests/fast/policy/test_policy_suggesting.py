"""Rules that past approvals speak for."""

import shutil

from ace_hitl import Hitl
from ace_hitl.model.values import Action

from support.policy import approved, asked, decisions


def suggested(hitl):
    return [(each.rules, each.prompts) for each in hitl.policy.suggest()]


def test_approvals_count_from_every_worktree_and_each_prompt_once(main, hitl):
    hitl.policy.init()
    gone = main.worktree("gone")
    for line in (f"cd {gone.path} && git fetch", "git fetch -p", "git reset && git rebase"):
        hitl.answer(asked(Hitl(gone.path, session="one"), line).id, "approve")
    main.git("worktree", "remove", "--force", "../gone")
    hitl.update(approved(hitl, "git fetch"), move_to="archive")
    approved(hitl, "git push")
    asked(hitl, "git fetch")
    logged = hitl.log()

    assert suggested(hitl) == [(("git fetch",), 3), (("git rebase", "git reset"), 1)]
    assert "      3  ace-hitl policy allow 'git fetch'\n" in main.run("policy", "suggest").out
    assert hitl.log() == logged
    hitl.policy.allow(hitl.policy.suggest()[0].rules)
    assert decisions(hitl, "git fetch") == ["allow"]
    assert suggested(hitl) == [(("git rebase", "git reset"), 1)]


def test_nothing_that_was_rejected_would_pass_and_an_approval_needs_its_proof(hitl, home):
    for action in ("git fetch", "git fetch", "git reset", "git rebase", Action(writes=("a",))):
        approved(hitl, action)
    for action in ("git fetch && git reset", "git rebase && git push", Action(writes=("b",))):
        hitl.answer(asked(hitl, action).id, "reject")
    assert suggested(hitl) == [(("git fetch",), 2), (("git rebase",), 1)]
    shutil.rmtree(home / ".ace/hitl/proofs")
    assert suggested(hitl) == []


def test_rules_that_go_together_count_the_prompts_of_each(hitl):
    for line in ("git fetch", "git fetch; git reset", "git fetch; git reset"):
        approved(hitl, line)
    assert suggested(hitl) == [(("git fetch", "git reset"), 3)]
    for line in ("git fetch", "git fetch"):
        approved(hitl, line)
    assert suggested(hitl) == [(("git fetch",), 3), (("git fetch", "git reset"), 2)]


def test_no_suggestion_holds_a_credential(hitl):
    hitl.policy.init()
    for folder in ("ghp_" + "madeup" * 6, "other"):
        approved(hitl, f"cat ~/src/{folder}/a")
    assert suggested(hitl) == [(("read:~/src/other",), 1)]
