import subprocess
import sys

import pytest

from ace_hitl import Hitl, InvalidInputError

from support.notifications import configure_user, webhook


@pytest.fixture
def hook(home):
    with webhook() as server:
        yield server


def reached(tree, warnings=None):
    """The URLs that a test message would go to."""
    urls = []
    hitl = Hitl(tree.path, on_warning=None if warnings is None else warnings.append)
    hitl.notifications.test(lambda url, _: urls.append(url))
    return sorted(urls)


def test_with_no_target_an_ask_loads_nothing_and_writes_nothing(main, home):
    code = (
        "import sys, ace_hitl; ace_hitl.Hitl().ask('Go?', provider='local'); "
        "print([name for name in sys.modules if 'alerts' in name or 'apprise' in name])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=main.path) == b"[]\n"
    Hitl(main.path).notifications.tend()
    assert not (home / ".ace").exists()
    assert main.run("notify", "test", "--json", code=1).error["code"] == "no_target"


@pytest.mark.parametrize(
    "text",
    [
        "notify: [a://1, b://2]",
        "notify: a://1, b://2\n",
        "\ufeffnotify:\r\n  - a://1  # phone\r\n  - 'b://2'\r\n  -\r\n",
        "Notify: a://1\nescalate_to: b://2\n",
    ],
)
def test_targets_as_people_write_them(main, text):
    configure_user(text)
    assert reached(main) == ["a://1", "b://2"]


@pytest.mark.parametrize(
    "text",
    [
        "notify: {a: hunter2}",
        "public_url: hunter2.example",
        "public_url: https://me:hunter2@desk.example",
        "public_url: https://desk.example/hunter2",
        "public_url: https://desk.example:99999",
        "remind_after: hunter2",
    ],
)
def test_a_bad_setting_is_named_and_not_quoted(main, text):
    configure_user(text)
    with pytest.raises(InvalidInputError, match=f"{text.partition(':')[0]} must be") as refusal:
        Hitl(main.path)
    assert "hunter2" not in str(refusal.value)


def test_the_main_checkout_adds_targets_once_they_are_trusted(main):
    configure_user("notify: mine://1\n")
    main.configure("notify: theirs://hunter2\npublic_url: https://Desk.example/\n", trusted=False)
    warnings = []
    assert reached(main, warnings) == ["mine://1"]
    assert Hitl(main.path).public_url is None
    findings = Hitl(main.path).doctor()
    assert [finding.kind for finding in findings] == ["untrusted", "untrusted"]
    assert warnings == [f"{each.path}:{each.line}: {each.message}" for each in findings]

    Hitl(main.path).trust.agree()
    assert reached(main) == ["mine://1", "theirs://hunter2"]
    assert Hitl(main.path).public_url == "https://desk.example"
    assert "hunter2" not in f"{warnings}{main.run('log', '--json').out}"


def test_a_linked_worktree_or_a_subfolder_sets_no_target(main):
    configure_user("notify: mine://1\n")
    for tree in (main.worktree("agent"), main.below("deep")):
        tree.configure("notify: theirs://hunter2\n")
        warnings = []
        assert reached(tree, warnings) == ["mine://1"]
        assert ["notify is ignored in" in warning for warning in warnings] == [True]
        assert "hunter2" not in warnings[0]


def test_each_target_is_tried_and_a_failure_stays_in_doctor_until_it_works(main, hook):
    flaky = hook.url("t0ps3cret", login="me:hunter2@")
    configure_user(f"notify: [ '{hook.url('a')}', 'nonsense://hunter2' ]\nescalate_to: {flaky}\n")
    hook.broken.add("t0ps3cret")
    result = main.run("notify", "test", "--json", code=1)
    assert [(trial["target"], trial["sent"]) for trial in result.json] == [
        ("notify 1 (json://****)", True),
        ("notify 2 (nonsense://****)", False),
        ("escalate_to 1 (json://****)", False),
    ]
    assert "500" in result.json[2]["reason"]
    assert hook.titles("a") == ["A test of ace-hitl in main"]
    doctor = main.run("doctor", code=1)
    assert doctor.out.count("notifier: ") == 2
    for secret in ("hunter2", "t0ps3cret"):
        assert secret not in result.out + result.err + doctor.out

    configure_user(f"escalate_to: {flaky}\n")
    hitl = Hitl(main.path)
    assert len(hitl.doctor()) == 1
    hook.broken.clear()
    assert main.run("notify", "test").out == "escalate_to 1 (json://****): sent\n"
    assert hitl.doctor() == []
