"""Git's branches, remotes, refspecs and settings."""

import re

from ace_hitl.policy.programs.run import Run, is_literal, listed, shown

_REMOTE = r"\w[\w.-]*"
_PLAIN_SETTINGS = (
    r"(?i)user\.(name|email)|remote\.[\w-]+\.(url|pushurl|fetch)|branch\..+\.(remote|merge)|"
    r"(core|init|pull|push|fetch|commit|merge|rebase|diff|color|extensions|gc|tag|status|gpg)\.\w+"
)


def rev_parse(run: Run) -> None:
    """It prints what it cannot resolve as it came."""
    names, texts = {option.name for option in run.options}, [text for text, _ in run.operands]
    is_commit = len(texts) == 1 and re.fullmatch(r"(HEAD|(origin/)?(main|master))[~^\d]*", texts[0])
    if names == {"--show-toplevel"} and not texts:
        run.prints = "top"
    elif is_commit and names <= {"--short", "--verify", "-q", "--quiet"}:
        run.prints = "digits"
    elif is_commit and names == {"--abbrev-ref"}:
        run.prints = "name"


def branch_or_tag(run: Run) -> None:
    lists = run.given("-l --list -n --contains --no-contains --merged --no-merged --points-at")
    if run.operands and not lists and run.kind == "reads":
        name, end = run.operands[0]
        run.worsen("changes", f"makes the {run.rule[-1]} {shown(name)}", end)
        if any(":" in text for text, _ in run.operands):
            run.worsen("unknown", "gives a file's content another name")


def config(run: Run) -> None:
    texts = [text for text, _ in run.operands]
    is_get = texts[:1] == ["get"]
    key, *values = texts[is_get:] or [""]
    if (values and not (is_get or run.given("--get --get-all"))) or key == "edit":
        run.worsen("destroys", "changes git's settings, which can run programs")
    elif not re.fullmatch(_PLAIN_SETTINGS, key):
        run.worsen("credentials", "shows git's settings, with any credentials")
    elif key.lower().endswith("url"):
        run.use("reads", ":/.git/config")


def fetch(run: Run) -> None:
    for at, (text, end) in enumerate(run.operands):
        if not is_literal(text):
            run.not_literal("a remote or branch")
        elif at == 0 and not re.fullmatch(_REMOTE, text):
            run.worsen("outward", f"contacts {shown(text)}", end)
        elif at and ":" in text:
            run.worsen("destroys", f"may replace {shown(text.partition(':')[2])}", end)


def push(run: Run) -> None:
    remote, refspecs = next(iter(run.operands), None), run.operands[1:]
    name = shown(remote.text) if remote else "the remote"
    branches = [re.sub(r"^\+|.*:|refs/heads/", "", text) for text, _ in refspecs]
    target = (
        listed([name if branch == "HEAD" else f"{name}/{branch}" for branch in branches]) or name
    )
    stakes = {
        "--force": f"force-pushes to {target}, which can erase commits there",
        "--delete": f"deletes {target}" if branches else f"deletes branches on {target}",
    }
    run.worsen("outward", f"pushes to {target}", run.named)
    run.is_aimed = bool(refspecs)
    if remote and not re.fullmatch(_REMOTE, remote.text):
        run.worsen("outward", "", remote.end)
    meant = [
        (means, o.end) for o in run.options for means in (o.effect or {}).get("means", "").split()
    ]
    for text, end in run.operands:
        if not is_literal(text):
            run.not_literal("a remote or branch")
        meant += [("--force", end)] * text.startswith("+")
        meant += [("--delete", end)] * bool(re.match(r"\+?(0{40,})?:.", text))
    for means, end in meant:
        run.means.append(means)
        if means in stakes:
            run.worsen("destroys", stakes[means], end)


def reset(run: Run) -> None:
    if run.kind == "destroys" and run.operands and run.operands[0].text not in ("HEAD", "@"):
        run.besides = f"moves the branch to {shown(run.operands[0].text)}, which can drop commits"
