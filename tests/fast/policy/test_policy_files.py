"""What a command does to the files that are really there, and which rules are offered for it."""

import os

import pytest

from ace_hitl import Action, Hitl
from ace_hitl.model.values import Target

from support.policy import write_policy

START = "presets: [read, edit, agent]\npaths: {read: {deny: ['**/.env', private]}}\n"


def put(folder, *names, text="one\n"):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.fixture(autouse=True)
def project(main):
    write_policy(main.path, START)
    put(main.path, "src/clean.py", "src/dirty.py", "docs/a.md", ".husky/pre-commit")
    put(main.path, ".gitignore", text=".env\n*.db\n*.log\n.venv\n")
    main.git("add", "src", "docs", ".gitignore")
    main.git("commit", "-qm", "Add files")
    put(main.path, "src/dirty.py", "src/new.py", "app/.env", "dev.db", "run.log", text="two\n")
    put(main.path, ".venv/lib/site-packages/certifi/cacert.pem")


def wrong(hitl, decision, *actions):
    verdicts = {action: hitl.policy.check(action) for action in actions}
    return {action: v.reason for action, v in verdicts.items() if v.decision != decision}


def never_allowed(hitl, *actions):
    offered = {action: v.offers for action in actions if (v := hitl.policy.check(action)).offers}
    return wrong(hitl, "ask", *actions) | offered


def test_with_no_policy_everything_asks(main, hitl):
    os.remove(main.path / ".ace/hitl/policy.yml")
    assert not wrong(hitl, "ask", "ls", "cd src", "A=1", "true", "timeout 1 ls", "# nothing")
    assert hitl.policy.check("ls 2>&1 | head").offers == ("preset:read",)


def test_the_shell_that_agents_write_is_allowed(main, hitl):
    assert not wrong(
        hitl,
        "allow",
        "git status 2>&1 | head -5",
        "ls nowhere 2>/dev/null || echo none",
        "git add -A && git commit -m \"$(cat <<'EOF'\nRun `rm -rf x`, $(too)\nEOF\n)\"",
        'grep -n "a\\|b" src/*.py',
        "NO_COLOR=1 git log -3",
        f"cd {main.path}/src && cat clean.py ../docs/a.md",
        "git -C src status",
        'cd "$(git rev-parse --show-toplevel)" && ls',
        "git diff $(git merge-base main HEAD)..HEAD",
        'for f in src/*.py; do echo "$f"; wc -l "$f"; done',
        "find src -name '*.py' | xargs grep -n one",
        "find src -name '*.py' -exec wc -l {} +",
        "timeout 10 bash -lc 'cd src && ls'",
        "ls -la app/.env; test -f app/.env; echo $?",
    )


def test_a_change_is_allowed_only_if_it_can_be_undone(hitl):
    assert not wrong(
        hitl,
        "allow",
        *("echo x > src/clean.py", "echo x > fresh.txt", "echo x >> src/dirty.py", "ls > run.log"),
        *("cp src/dirty.py src/clean.py", "mv src/dirty.py docs", "mkdir -p a/b && touch a/b/c"),
        *("sed -i s/a/b/ src/clean.py", "git checkout -b work", "git checkout main"),
        Action(tool="Edit", writes=("src/dirty.py",)),
    )
    assert not never_allowed(
        hitl,
        *("echo x > src/dirty.py", "echo x > src/new.py", "echo x > dev.db", "rm src/clean.py"),
        *("cp docs/a.md src/dirty.py", "cp docs/dirty.py src", "git checkout src", "tee src/*.py"),
        *("mv src/dirty.py a && echo x > a", "mv src/new.py docs && cp src/clean.py docs/new.py"),
        *("mv src/dirty.py /dev/null", "mv src /tmp/gone", "cd src; echo x > dirty.py"),
        *("touch -- -o", "echo x >> .git/config", "echo x >> .husky/pre-commit", "touch a/HEAD"),
        *("echo x >> app/.env", "cp -r docs/. .", "cp -r docs/hitl .ace", "echo x > ~/.bashrc"),
        'for f in src/*.py; do echo x > "$f"; done',
        Action(tool="Write", writes=(".github/workflows/ci.yml",)),
        Action(tool="Write", writes=(".env.local",)),
        Action(targets=(Target("src/clean.py"),)),
    )


def test_a_command_is_judged_after_those_before_it_in_the_line(main, hitl):
    put(main.path, "other/a.md", "other/workflows/ci.yml")
    hitl.policy.allow("preset:temp")
    assert not wrong(
        hitl,
        "allow",
        "mkdir lib && mv src/new.py lib/ && mv src/dirty.py lib/",
        "cp src/new.py src/copy.py && wc -l src/*.py",
        "git stash && ls; git stash pop && ls > /tmp/ace-hitl-test.txt",
        "echo dist >> .gitignore && git add .gitignore",
    )
    assert not never_allowed(
        hitl,
        "git stash pop && echo x > src/clean.py",
        "mv docs old && mv src docs && echo x > docs/dirty.py",
        "mv src/dirty.py docs/a.md && cp -r other/. docs",
        "mkdir lib && mv src/dirty.py lib/ && cp docs/dirty.py lib/",
        "mv src lib/ && echo x > lib/dirty.py",
        *(f"mv src/dirty.py docs/b.md && tee {glob}" for glob in ("docs/*.md", "**/b.md")),
        "mv src docs/old && tee docs/*/dirty.py",
        "mv src/dirty.py docs/b.md && echo x > docs/B.md",
        "mv src/dirty.py - && echo x > -",
        "mv src/dirty.py gone.py && git checkout gone.py",
        "echo '!.env' > .ignore && rg KEY",
        "echo > .gitignore && git add -A",
        "mkdir .github && cp -r other/workflows .github",
        "cp -r .git copy && git -C copy log",
        "echo x > /tmp/ace-hitl-test/HEAD",
    )


def test_a_file_is_not_overwritten_under_another_name(main, hitl):
    put(main.path, "notes/2031-05-06.md", "SRC/Dirty.py")
    main.git("add", "SRC")
    main.git("commit", "-qm", "Add what is one file with src/dirty.py where case is ignored")
    hitl.policy.allow("pytest")
    assert not wrong(hitl, "allow", "ls > docs/$(date +%F).md", "pytest --junitxml run.log")
    assert not never_allowed(
        hitl,
        *("ls > notes/$(date +%F).md", "ls > SRC/Dirty.py", "cd src && ls > /proc/self/cwd/new.py"),
        *("pytest --junitxml dev.db", "uv run tee .venv/lib/site-packages/certifi/a.txt"),
    )


def test_a_loops_variable_needs_quotes_only_for_a_name_that_bash_would_split(main, hitl):
    put(main.path, "docs/a b")
    loop = "for f in {}; do {}; done".format
    assert not wrong(hitl, "allow", loop("src/*", 'head "$f" $f'), loop("docs/*", "echo $f"))
    assert not never_allowed(hitl, loop("docs/*", "cat $f"), loop("src/*", "echo x > $f"))


def test_what_would_take_long_to_check_asks(main, hitl):
    for name in "abcd":
        (main.path / "docs" / name).symlink_to(".")
    lines = "ls docs/**/x", "grep -r a src; " * 301
    assert [line for line in lines if "too many" not in hitl.policy.check(line).reason] == []


def test_a_submodule_may_have_uncommitted_changes(main, hitl):
    main.git("clone", "-q", ".", "vendor/lib")
    main.git("add", "vendor/lib")
    main.git("commit", "-qm", "Add a submodule")
    put(main.path, "vendor/lib/docs/a.md", text="two\n")
    assert not never_allowed(hitl, "cp -r docs/. vendor/lib", "cp -r docs/. vendor")


def test_a_file_that_git_is_told_to_overlook_counts_as_changed(main, hitl):
    main.git("update-index", "--assume-unchanged", "src/dirty.py")
    assert not never_allowed(hitl, "echo x > src/dirty.py")


def test_a_search_asks_only_if_it_reaches_a_denied_file(main, hitl):
    assert not wrong(
        hitl,
        "allow",
        *("grep -r KEY src", "grep -r KEY --include='*.py' .", "grep -r KEY --exclude-dir=app ."),
        *(
            "rg KEY",
            "rg --hidden KEY",
            "git grep KEY",
            "git diff",
            "find . -name .env",
            "cat app/*",
        ),
        Action(tool="Grep", reads=("src",)),
        Action(tool="Glob", reads=(".",)),
    )
    assert not never_allowed(
        hitl,
        *("grep -r KEY .", "grep -r KEY", "cd app && grep -rn KEY", "rg -uu KEY", "cat app/.e*"),
        *("rg -g '*' KEY", "git show HEAD:.env", "find . -type f | xargs cat", "cp -r app b"),
        *("cat < app/.env", "cat $(find app -type f)", "mv app b", "diff -r app src", "cat .env"),
        *(
            "echo app/.env | xargs cat",
            "cat $(echo app/.env)",
            "F=app/.env; cat $F",
            "ls private/a",
        ),
        Action(tool="Grep", reads=(".",)),
    )
    put(main.path, ".gitignore", text="!.env\n")
    assert not never_allowed(hitl, "rg KEY")


def test_a_denied_file_that_git_tracks(main, hitl):
    main.git("add", "-f", "app/.env")
    main.git("commit", "-qm", "Add settings")
    assert not wrong(hitl, "allow", "git diff", "git show --stat", "git grep K -- src", "rg KEY")
    assert not never_allowed(hitl, "git grep KEY", "git show", "git log -p", "git grep K -- '*nv'")
    put(main.path, "app/.env", text="three\n")
    assert not never_allowed(hitl, "git diff")


def test_a_denied_file_that_only_old_commits_have(main, hitl):
    for change in (("add", "-f", "app/.env"), ("rm", "-q", "--cached", "app/.env"), ("add", "src")):
        main.git(*change)
        main.git("commit", "-qm", "Change")
    blob = main.git("rev-parse", "HEAD~2:app/.env").strip()
    newest = main.git("rev-parse", "HEAD").strip()
    assert not wrong(
        hitl,
        "allow",
        *("git show", f"git show {newest}", "git log -p -1", "git log -p -- src", "git log"),
        *("git diff HEAD~1", "git diff HEAD~2 -- src", "git grep KEY HEAD", "git show nowhere"),
    )
    assert not never_allowed(
        hitl,
        *("git show HEAD~1", "git log -p", "git log -p -2", "git log -p -1 --skip=1"),
        *("git diff HEAD~2", "git diff HEAD~3..HEAD~2 app", "git grep KEY HEAD~2", "git reflog -p"),
        *(f"git show {blob}", f"git cat-file -p {blob}", "cd src && git log -p --all"),
        "git show HEAD~3..HEAD",
    )


def test_a_prefix_that_names_a_target_covers_no_other(main, hitl):
    rules = "rm -r docs", "git push origin", "git push fork work", "curl http://localhost:1/a"
    hitl.policy.allow(rules)
    assert not wrong(hitl, "allow", *rules, "git push origin main")
    more = "rm -r docs src", "git push fork work main", "curl http://localhost:1/a -X DELETE"
    assert not never_allowed(hitl, *more)


def test_rules_that_a_stash_took_come_back_trusted(main, hitl):
    hitl.policy.allow("make test")
    main.git("stash", "-u")
    assert not wrong(hitl, "ask", "make test")
    main.git("stash", "pop")
    assert not wrong(hitl, "allow", "make test", "ls")


def test_credentials_and_links_need_no_deny_rule(main, hitl, home):
    write_policy(main.path, "presets: [read, edit]\n")
    put(home, ".ssh/id_rsa", "notes.txt")
    (main.path / "docs/out").symlink_to(home)
    (main.path / "docs/b.md").symlink_to("../app/.env")
    assert not wrong(hitl, "allow", "grep -r KEY docs .venv", "cat .env.example", "echo $PATH")
    assert not never_allowed(
        hitl,
        *("cat app/.env", "grep -r KEY .", "cat docs/b.md", "cat docs/out/notes.txt", "cat docs/*"),
        *("grep -R KEY docs", "echo ~/.ssh/*", "echo $GH_TOKEN", 'echo "${GH_TOKEN:-none}"'),
        *("cat <<EOF\n$GH_TOKEN\nEOF", "cat <<< $GH_TOKEN", "A=$GH_TOKEN; echo $A", "cat .*/*"),
        *("mv docs d && cat d/out/notes.txt", "cd docs/out/.. && ls", "cat /proc/self/environ"),
        Action(tool="Read", reads=("app/.env",)),
    )


def test_a_credential_file_is_told_from_its_like(main, hitl):
    put(main.path, ".envrc", ".npmrc")
    main.git("add", ".envrc", ".npmrc")
    main.git("commit", "-qm", "Add settings")
    put(main.path, ".npmrc", text="two\n")
    plain = ".envrc tokens.json src/token.rs secrets/default.nix reset-password.json .git/config"
    assert not wrong(hitl, "allow", f"cat {plain}", "git log fix/api-key", "git remote -v")
    secret = (
        ".npmrc secrets/db.txt .secrets/a token.json .vault_pass client_secret_1.json a.tfstate "
        "serviceAccountKey.json gcp-credentials.json deploy_key a.p8 .docker/config.json .my.cnf"
    )
    assert not never_allowed(hitl, *(f"cat {name}" for name in secret.split()))
    put(main.path, *(f"{at}/{name}" for at, name in enumerate(secret.split())))
    assert not never_allowed(hitl, *(f"grep -r a {at}" for at in range(len(secret.split()))))
    assert not never_allowed(hitl, "cat ~/files/.config/gh/hosts.yml", "awk 1 /inet/tcp/0/a/80")

    main.git("remote", "add", "fork", "https://me:password@example.com/a.git")
    shown = "cat .git/config", "git remote -v", "git config remote.fork.url"
    assert not never_allowed(hitl, *shown)
    assert not never_allowed(Hitl(main.worktree("other").path), *shown[1:])


def test_a_search_goes_only_where_its_program_would(main, hitl, home):
    put(main.path, ".venv/a b.py", ".venv/.env.py")
    (main.path / "result").symlink_to(home)
    (main.path / "docs/b.md").symlink_to("../app/.env")
    main.git("add", "docs")
    assert not wrong(
        hitl,
        "allow",
        *("rg -g '*.py' KEY", "rg -g 'src/**' KEY", "grep -r --include='*.{md,txt}' KEY ."),
        "grep -r --include='*.txt' --exclude='test_*' KEY .",
        "find . -name '*.py' -not -path '*/.venv/*' | xargs grep KEY",
    )
    assert not never_allowed(
        hitl,
        *("rg -g '*env' KEY", "rg -g 'app/**' KEY", "rg -g 'src/**' -g .env KEY"),
        *("rg -g .venv -g '*.py' KEY", "grep -r --include='.{env,a}' KEY ."),
        *("git ls-files docs | xargs cat", "find docs -name '*.md' | xargs cat"),
        *("find . -name result | xargs grep -r KEY", "find app ! ! -path '*/app/*' | xargs cat"),
    )


def test_a_secret_that_waits_is_out_of_reach(main, hitl):
    os.remove(main.path / "app/.env")
    event = hitl.ask("The code?", secret=True, provider="local")
    assert not wrong(hitl, "allow", "grep -r 1234 .")
    hitl.answer(event.id, "123456")
    assert not never_allowed(hitl, "grep -r 1234 .", "cat .ace-local/hitl/.state/*/secret")


def test_a_question_file_cannot_attach_what_policy_would_ask_about(main):
    ask = "ask", "--file", "-", "--provider", "local"
    main.run(*ask, stdin="---\nquestion: Right?\nattach: docs/a.md\n---\n")
    refused = main.run(*ask, stdin="---\nquestion: Right?\nattach: app/.env\n---\n", code=2)
    assert "Give app/.env by --attach" in refused.err


def test_an_option_asks_whatever_prefix_is_allowed(main, hitl):
    rules = "allow: [rg, sed, sed -n, sort, git, git diff, git show, git push, grep]\n"
    write_policy(
        main.path, f"{rules}deny: [git push --force]\npaths: {{read: {{deny: [app/.env]}}}}"
    )
    assert not wrong(hitl, "allow", "rg a", "sed -n 1p a", "git diff", "git push origin main")
    assert not never_allowed(
        hitl,
        *("rg --pre ./x a", "sed -n 'w .ace/hitl/policy.yml' a", "sort -o a b", "grep -r KEY ."),
        *("git diff --output=a", "git show HEAD:app/.env", "git push origin +main", "git clean -f"),
    )


@pytest.mark.parametrize(
    ("line", "asked", "stake"),
    [
        ("ls && rm -r src | cat", "rm -r src", "deletes 2 files with uncommitted changes (src/d"),
        ("rm docs/a.md", "rm docs/a.md", "deletes docs/a.md, where nothing is uncommitted"),
        ("rm *.db", "rm *.db", "deletes what git ignores and cannot bring back (dev.db)"),
        ("git clean -fx app", "git clean -fx app", "deletes what git ignores and cannot bring"),
        ("git clean -fX", "git clean -fX", "deletes files that git does not have"),
        ("find src -empty -delete", "find src -empty -delete", "deletes what it finds"),
        ("find src | xargs -r rm", "xargs -r rm", "deletes what is found"),
        (
            "git clean -fd src",
            "git clean -fd src",
            "deletes 1 file with uncommitted changes (src/n",
        ),
        ("git reset --hard @~", "git reset --hard @~", "moves the branch to @~, which can drop co"),
        ("git restore .", "git restore .", "discards the uncommitted changes of 1 file (src/dirty"),
        ("make test; git push origin main", "git push origin main", "pushes to origin/main"),
        ("echo é; echo > src/new.py", "echo > src/new.py", "overwrites src/new.py, which has unc"),
    ],
)
def test_a_verdict_says_what_is_at_stake_and_where(hitl, line, asked, stake):
    verdict = hitl.policy.check(line)
    assert verdict.reason.startswith(f"`{asked}` {stake}")
    assert (verdict.offers, bool(verdict.no_offer)) == ((), True)
    part = [part for part in verdict.parts if part.decision == "ask"][-1]
    assert (line[slice(*part.span)], part.stake[: len(stake)]) == (asked, stake)


def test_offers_together_allow_the_line_and_its_like(main, hitl, home):
    put(home, "src/library/.git/HEAD", "src/library/pkg/a.go", "src/library/.env")
    line = "make test 2>&1 | tee /tmp/ace-hitl-test.log; cat ~/src/library/pkg/a.go"
    offers = hitl.policy.check(line).offers
    assert offers == ("make test", "preset:temp", "read:~/src/library")
    hitl.policy.allow(offers)
    alike = "timeout 60 make test", "cd ~/src/library && ls pkg", "mkdir -p /tmp/ace-hitl-test/a"
    assert not wrong(hitl, "allow", line, *alike)
    assert not wrong(Hitl(main.worktree("other").path), "allow", line)
    assert not never_allowed(
        hitl,
        *("make test deploy", "cd ~/src/library && make test", "touch ~/src/library/a"),
        *("cat ~/src/library/.env", "grep -r KEY ~/src/library", "cat ~/src/library/../../a"),
        *("rm -r /tmp/ace-hitl-test", "/tmp/ace-hitl-test/a", "echo x > /tmp/a/.git/config"),
        *("ls ~", "cat ~/.config/tool/a", "cat ~/Documents/a", "cat /etc/shadow", "grep -r a /"),
    )


def test_another_worktree_may_be_read_and_no_offer_names_it(main):
    hitl = Hitl(main.worktree("other").path)
    assert not wrong(hitl, "allow", f"cat {main.path}/src/new.py", f"git -C {main.path} status")
    lines = "cat {}/private/a", "touch {}/a", "git -C {} commit -m a", "cd {} && make test"
    assert not never_allowed(hitl, *(line.format(main.path) for line in lines))


def test_an_exact_rule_holds_in_every_worktree_but_not_against_a_deny_rule(main):
    rules = "python -c 'print(1)' > src/dirty.py", "rm -r $WORKTREE/docs", "cat app/.env"
    write_policy(main.path, START + "allow:\n" + "".join(f"- exact: {rule}\n" for rule in rules))
    for tree in (main, main.worktree("other")):
        hitl = Hitl(tree.path)
        assert not wrong(hitl, "allow", rules[0], f"ls; rm -r {tree.path}/docs 2>&1")
        assert not wrong(hitl, "ask", rules[2], f"cd src && {rules[0]}", "rm -r $WORKTREE/docs")


def test_a_deny_rule_gives_its_advice(main, hitl):
    write_policy(main.path, "deny: [{rule: pip install, advice: use uv add}]\n")
    verdict = hitl.policy.check("cd src && timeout 9 pip install left-pad 2>&1")
    assert (verdict.decision, verdict.reason.endswith("advice: use uv add")) == ("deny", True)
