"""The text of a policy file: its rules with their lines, and its faults."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ace_hitl.model.errors import BrokenFileError, InvalidInputError
from ace_hitl.model.rules import PRESETS, Rule, RuleKind
from ace_hitl.model.shapes import nearest
from ace_hitl.model.text import one_line
from ace_hitl.policy.matching import checked
from ace_hitl.store.yaml.nodes import compose
from ace_hitl.store.yaml.values import CURLY_QUOTES, cut_at_hash, is_empty

_SECTIONS: dict[RuleKind, tuple[str, ...]] = {
    "command": (),
    "tool": ("tools",),
    "read": ("paths", "read"),
    "write": ("paths", "write"),
}
_KINDS = {section: kind for kind, section in _SECTIONS.items()}
_KEYS = {
    (): ("presets", "allow", "deny", "tools", "paths", "max_risk"),
    ("paths",): ("read", "write"),
}
_LONGEST_ADVICE = 500


def keys_of(rule: Rule) -> tuple[str, ...]:
    """The way to the list that has such a rule."""
    return ("presets",) if rule.kind == "preset" else (*_SECTIONS[rule.kind], rule.decision)


def valid(rule: Rule) -> Rule:
    if rule.kind != "preset":
        return checked(rule)
    if rule.text not in PRESETS or rule.decision != "allow":
        hint = f"{nearest(rule.text, PRESETS)} Known: {', '.join(PRESETS)}"
        raise InvalidInputError(f"there is no preset '{rule.text}'.{hint}")
    return rule


class Document:
    """A fault hides no more than it must, so that the deny rules around it still hold."""

    def __init__(self, text: str, path: str):
        self.path = path
        self.text: str | None = text
        self.rules: list[Rule] = []
        self.faults: list[str] = []
        self.max_risk: str | None = None
        self.risk_line: int | None = None
        try:
            self._read(text)
        except BrokenFileError as error:
            for piece in _pieces(text):
                with suppress(BrokenFileError):
                    self._read(piece)
            self.faults = [str(error.at(path))]
            self.rules = list(dict.fromkeys(rule for rule in self.rules if rule.decision == "deny"))

    @classmethod
    def unread(cls, path: str, fault: str) -> "Document":
        document = cls("", path)
        document.text, document.faults = None, [fault]
        return document

    def _read(self, text: str) -> None:
        self._lines = text.splitlines()
        if not (root := compose(text)):
            from ace_hitl.store.yaml.parse import root_of

            root = root_of(text)
        if root is not None:
            self._section(root, ())

    def _fault(self, node: Any, cause: str) -> None:
        self.faults.append(str(BrokenFileError(cause, node.start_mark.line + 1, self.path)))

    def _section(self, node: Any, section: tuple[str, ...]) -> None:
        known = _KEYS.get(section, ("allow", "deny"))
        if node.id != "mapping":
            self._fault(node, f"`{section[-1]}` takes the keys {' and '.join(known)}")
            return
        for key, value in node.value:
            name = key.value.lower()
            if name not in known:
                hint = f"{nearest(name, known)} Known here: {', '.join(known)}"
                self._fault(key, f"unknown key '{key.value}'.{hint}")
            elif is_empty(value):
                continue
            elif name == "max_risk":
                self._risk(value)
            elif name == "presets":
                self._list(value, Rule("allow", "preset", "", file=self.path))
            elif name in ("allow", "deny"):
                self._list(value, Rule(name, _KINDS[section], "", file=self.path))
            else:
                self._section(value, (*section, name))

    def _risk(self, node: Any) -> None:
        if str(node.value).lower() in ("low", "high"):
            self.max_risk, self.risk_line = node.value.lower(), node.start_mark.line + 1
        else:
            self._fault(node, "max_risk is low or high; critical always asks")

    def _list(self, node: Any, blank: Rule) -> None:
        is_list = node.id == "sequence"
        if not is_list:
            self._fault(node, f"`{keys_of(blank)[-1]}` takes a list; put `- ` before each rule")
        for item in node.value if is_list else [node]:
            try:
                rule, written = self._advised(item, blank) or (_rule(item, blank), item)
                meant = self._as_meant(rule, written)
                if meant == rule or rule.decision == "deny":
                    self.rules.append(valid(meant))
            except InvalidInputError as error:
                self._fault(item, str(error))

    def _advised(self, node: Any, blank: Rule) -> tuple[Rule, Any] | None:
        """Of `{rule: …, advice: …}`, with the node of its text. It denies whatever its advice."""
        pairs = node.value if node.id == "mapping" else []
        fields = {key.value: value for key, value in pairs if isinstance(key.value, str)}
        if "rule" not in fields or fields["rule"].id != "scalar":
            return None
        if blank.decision == "allow":
            raise InvalidInputError("only a deny rule takes advice; write this rule's text alone")
        text, advice = fields.pop("rule"), fields.pop("advice", None)
        rule = _rule(text, blank)._replace(line=node.start_mark.line + 1)
        if fields:
            key = next(iter(fields))
            hint = nearest(key, ["advice"]) or " Quote advice that has a comma in it."
            self._fault(node, f"unknown key '{key}' beside `rule`.{hint}")
        if advice is None or is_empty(advice):
            return rule, text
        if advice.id != "scalar" or len(advice.value) > _LONGEST_ADVICE:
            self._fault(node, f"advice is one piece of text, of at most {_LONGEST_ADVICE} letters")
            return rule, text
        return rule._replace(advice=one_line(advice.value) or None), text

    def _as_meant(self, rule: Rule, node: Any) -> Rule:
        """Names a slip that YAML takes without a word. A deny rule holds in spite of it."""
        for scalar in [node] if node.id == "scalar" else [v for _, v in node.value]:
            if lost := cut_at_hash(scalar, self._lines, r"#\d"):
                self._fault(node, f"the rule '{rule.text}' {lost}")
        # An apostrophe within a name is the name's own.
        curly = rf"(?<![^\W_])[{CURLY_QUOTES}]|[{CURLY_QUOTES}](?![^\W_])"
        if getattr(node, "style", None) or not re.search(curly, rule.text):
            return rule
        self._fault(node, f"the rule {rule.text} has curly quotes; write straight ones, or none")
        text = re.sub(curly, '"', rule.text)
        return rule._replace(text=text[1:-1] if re.fullmatch(r'"[^"]*"', text) else text)


def _rule(node: Any, blank: Rule) -> Rule:
    blank = blank._replace(line=node.start_mark.line + 1)
    if node.id == "scalar":
        if not node.style and node.end_mark.line > node.start_mark.line:
            raise InvalidInputError("a rule runs over several lines; indent each `- ` alike")
        return blank._replace(text=node.value)
    if node.id == "mapping" and blank.kind == "command":
        fields = {"in": ".", **{key.value: value.value for key, value in node.value}}
        if set(fields) == {"exact", "in"} and all(isinstance(v, str) for v in fields.values()):
            return blank._replace(text=fields["exact"], exact_in=fields["in"])
    form = ", or {exact: LINE, in: FOLDER}" * (blank.kind == "command")
    form = ", or {rule: TEXT, advice: TEXT}" if blank.decision == "deny" else form
    raise InvalidInputError(f"a rule is one piece of text{form}; quote one that has `: ` in it")


def _pieces(text: str) -> Iterator[str]:
    """Each line as a document of its own, under the keys that it is indented below."""
    above: list[tuple[int, str]] = []
    for number, line in enumerate(text.expandtabs(2).split("\n")):
        said = line.strip()
        depth = len(line) - len(line.lstrip()) + said.startswith("-")
        if said[:1] in "#":
            continue
        above = [(indent, key) for indent, key in above if indent < depth][: len(_SECTIONS)]
        if found := re.fullmatch(r"(\w+):\s*(#.*)?", said):
            above.append((depth, found[1]))
        else:
            keys = "".join(f"{' ' * at}{key}:\n" for at, (_, key) in enumerate(above))
            yield "\n" * (number - len(above)) + f"{keys}{' ' * len(above)}{said}\n"
