"""Judges the lines on standard input, and prints what was decided. No line is ever run.

`replay.py nah`, or `replay.py fixed` and `replay.py learning` for ace-hitl, which in the second
accepts every rule that it offers.
"""

import json
import sys


def by_nah(lines: list[str]) -> list[str]:
    from nah.hook import handle_bash

    return [handle_bash({"command": line}, llm_review=False)["decision"] for line in lines]


def by_policy(lines: list[str], learns: bool) -> list[str]:
    from ace_hitl import Hitl

    policy, decisions = Hitl().policy, []
    for line in lines:
        verdict = policy.check(line)
        decisions.append(verdict.decision)
        if learns and verdict.offers:
            policy.allow(verdict.offers)
            if policy.check(line).decision != "allow":
                sys.exit(f"The rules that were offered do not allow {line!r}")
    return decisions


if __name__ == "__main__":
    judge, given = sys.argv[1], json.load(sys.stdin)
    print(json.dumps(by_nah(given) if judge == "nah" else by_policy(given, judge == "learning")))
