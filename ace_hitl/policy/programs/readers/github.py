"""Whether the fields of `gh api` are sent as data, or only say what to read."""

import re

from ace_hitl.policy.programs.run import Run, is_literal, listed


def api(run: Run) -> None:
    fields = run.values("-f --raw-field -F --field")
    texts = [text for text, _ in fields]
    for text, _ in run.values("-F --field"):
        run.mention(text)
    # With `@`, a field comes from a file.
    is_seen = all(is_literal(text) and "=@" not in text for text in texts)
    if [text for text, _ in run.operands] == ["graphql"]:
        # gh fills in the branch's name, which could be that word.
        only_reads = not any(re.search(r"(?i)mutation|[{:]branch\b", text) for text in texts)
    else:
        only_reads = bool(run.given("-X --method"))  # Any but GET asks by itself.
    if fields and not (is_seen and only_reads):
        target = listed([text for text, _ in run.operands])
        run.worsen("outward", f"sends data to {target} on GitHub", fields[-1].end)
