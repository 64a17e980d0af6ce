"""Blocks are parsed only when a command needs them, so a slip in one would otherwise lie hidden."""

import random
import re
from collections import Counter
from importlib import import_module
from pathlib import Path
from typing import get_args

import yaml

from ace_hitl.policy.programs import entries
from ace_hitl.policy.programs.behaviour import FOUND, Kind, Use
from ace_hitl.policy.programs.entries import as_list, blocks, entry_of, has_entry, names_in, parse
from ace_hitl.policy.programs.table import behaviour_of
from ace_hitl.policy.shell.syntax import UNKNOWN

EFFECT = {"kind", "stake", "named", "offer", "means", "paths"}
OPTION = EFFECT | {"value", "when", "operands", "default", "search", "becomes", "prints"}
VARIANT = EFFECT | {"operands", "default", "after_dashes", "when", "prints"}
BLOCK = VARIANT | {"flags", "text", "options", "with_operands", "bare", "otherwise", "launches"}
BLOCK |= {"search", "like", "reader", "style", "prints_with", "tasks"}
ROLES = "text number name folder only skip skip_folder task variable program command script launch"
WORDS = {
    "kind": " ".join(get_args(Kind)),
    "becomes": " ".join(get_args(Kind)),
    "named": "all exact",
    "offer": "never",
    "prints": "digits name folder top paths input",
    "search": "all unignored tracked modified visible hidden links narrowed",
    "style": "open inert ordered plain bsd go equals global versioned shell passes yargs project",
}


def check_role(role):
    role = role.removesuffix("...")
    if role.startswith("/"):
        assert role.endswith("/") and re.compile(role[1:-1]), role
    elif role.startswith("_"):
        assert has_entry(role), role
    else:
        assert role in ROLES.split() or role.removesuffix("/**") in get_args(Use), role


def check_mapping(mapping, keys):
    assert set(mapping) <= keys, set(mapping) - keys
    for key in WORDS.keys() & mapping.keys():
        assert set(mapping[key].split()) <= set(WORDS[key].split()), mapping[key]
    for key in ("value", "operands", "after_dashes"):
        for role in as_list(mapping.get(key, [])):
            check_role(role)
    for role in mapping.get("paths", {}).values():
        check_role(role)
    for pattern, role in mapping.get("tasks", {}).items():
        re.compile(pattern)
        check_role(role)
    for template in as_list(mapping.get("stake", [])):
        template.format(*"abcd", operands="", value="")
    for pattern, case in mapping.get("when", {}).items():
        re.compile(pattern)
        check_mapping(case, EFFECT)


def check_block(block):
    check_mapping(block, BLOCK)
    for key, keys in [("with_operands", VARIANT), ("bare", VARIANT), ("otherwise", EFFECT)]:
        check_mapping(block.get(key, {}), keys)
    options = block.get("options", {})
    for option in options.values():
        check_mapping(option if isinstance(option, dict) else {"value": option}, OPTION)
    spellings = " ".join([block.get("flags", ""), block.get("text", ""), *options]).split()
    assert not repeated(spelling.removesuffix("=") for spelling in spellings)
    assert [word for word in spellings if word[0] not in "-+"] == []
    assert "=" not in block.get("flags", "")
    assert all(map(has_entry, as_list(block.get("like", []))))
    if "reader" in block:
        module, function = block["reader"].split(".")
        getattr(import_module(f"ace_hitl.policy.programs.readers.{module}"), function)


def repeated(items):
    return [item for item, count in Counter(items).items() if count > 1]


def repeated_keys(node):
    if not isinstance(node, yaml.MappingNode):
        return []
    inner = [key for _, value in node.value for key in repeated_keys(value)]
    return repeated(key.value for key, _ in node.value) + inner


def test_every_block_keeps_to_the_format():
    faults = {}
    for heading, text in blocks():
        try:
            if heading not in ("_task-words", "_variables", "_find", "_eager"):
                check_block(parse(text))
        except Exception as error:
            faults[heading] = repr(error)
    assert faults == {}


def test_no_program_has_two_blocks():
    assert repeated(name for heading, _ in blocks() for name in names_in(heading)) == []


def test_the_blocks_that_are_found_are_those_that_yaml_sees():
    files = sorted((Path(entries.__file__).parent / "data").iterdir())
    roots = [yaml.compose(file.read_text(), yaml.CBaseLoader) for file in files]
    assert [key for root in roots for key in repeated_keys(root)] == []
    headings = [key.value for root in roots for key, _ in root.value]
    assert headings == [heading for heading, _ in blocks()]


def test_any_words_get_a_behaviour_and_only_a_safe_one_gets_a_rule():
    chance = random.Random(0)
    odd = [
        "",
        "-",
        "--",
        "--x=y",
        "-Z9",
        "a",
        "a b",
        "A=1",
        "a:b",
        "{}",
        "{0}",
        ";",
        "+",
        "/",
        "_find",
    ]
    odd += [UNKNOWN, FOUND, f"-{UNKNOWN}", f"a{UNKNOWN}", "é", "\n", "[", "\\", "test"]
    names = [names_in(heading)[0] for heading, _ in blocks() if heading[0] != "_"]
    for name in names * 10:
        options = list(entry_of(name)["options"]) or odd
        more = [chance.choice(chance.choice([odd, options])) for _ in range(chance.randrange(5))]
        does = behaviour_of([*name.split(), *more])
        assert does.named >= 1
        is_safe = does.kind in get_args(Kind)[: get_args(Kind).index("unknown")]
        assert is_safe or not does.rule, (name, more)
        assert not {UNKNOWN, FOUND} & set(does.stake + "".join(does.rule)), (name, more)
