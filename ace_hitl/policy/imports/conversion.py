"""Another tool's settings, as they become rules."""

import re

from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.masking import masked
from ace_hitl.model.rules import Rule, Skipped
from ace_hitl.policy.allowing import has_credential
from ace_hitl.policy.cautions import runs_what_follows
from ace_hitl.policy.matching import checked


class Conversion:
    """No rule that is made may allow what its source did not."""

    def __init__(self) -> None:
        self.rules: list[Rule] = []
        self.skipped: list[Skipped] = []
        self.allows_high_risk = False

    def skip(self, setting: str, reason: str) -> None:
        self.skipped.append(Skipped(masked(setting, is_command=True), reason))

    def add(self, setting: str, rule: Rule) -> bool:
        if has_credential(rule):
            self.skip(setting, "it would put a credential in a policy file")
            return False
        try:
            rule = checked(rule)
        except InvalidInputError as error:
            self.skip(setting, re.sub(r"(?s)^the rule '.*' (?=has|is|must)", "it ", str(error)))
            return False
        is_prefix = rule.kind == "command" and rule.decision == "allow" and not rule.exact_in
        if is_prefix and runs_what_follows(rule):
            self.skip(setting, f"`{rule.text}` would run whatever follows it")
            return False
        self.rules.append(rule)
        return True
