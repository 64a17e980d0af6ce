"""Files that are copied into an event."""

import hashlib
import tracemalloc
from pathlib import Path

import pytest

from ace_hitl import BrokenFileError, ConflictError, InvalidInputError

from support.commands import rewrite

PICTURE = b"\x89PNG\r\n\x1a\n\0\xff"


def test_copies_outlive_their_source_and_move_with_the_event(main, hitl):
    sources = {"a/my shot.png": PICTURE, "b/My shot.png": b"", "x.hitl.s.md": b"---\nid: x\n"}
    for name, content in sources.items():
        (main.path / name).parent.mkdir(exist_ok=True)
        (main.path / name).write_bytes(content)
    event = main.ask("Good?", *(f"--attach={name}" for name in sources))
    for name in sources:
        (main.path / name).unlink()

    archived = hitl.update(event["id"], answer="yes", move_to="archive")

    copies = {item.name: Path(item.path).read_bytes() for item in archived.attachments}
    assert copies == dict(
        zip(("my shot.png", "My shot-2.png", "x.hitl.s.md"), sources.values(), strict=False)
    )
    assert archived.attachments[0][1:3] == (10, hashlib.sha256(PICTURE).hexdigest())
    assert "[my shot.png](attachments/my%20shot.png)" in hitl.content(event["id"])
    assert f"{archived.attachments[0].path} (10 bytes)" in main.run("show", event["id"]).out
    assert (hitl.doctor(), len(hitl.list(folder="all"))) == ([], 1)


def test_what_cannot_be_attached_is_named_and_nothing_is_asked(main, hitl):
    with (main.path / "huge").open("wb") as file:
        file.truncate(50 * 2**20 + 1)
    for name, cause in (("huge", "limit of 50 MiB"), ("gone", "No such file"), (".", "directory")):
        assert cause in main.run("ask", "Good?", "--provider=local", "--attach", name, code=2).err
    assert hitl.list() == []


def test_other_content_under_one_key_is_a_conflict(main, hitl):
    plan = main.path / "plan"
    plan.write_text("one")
    first = hitl.ask("Good?", key="k", attachments=plan, provider="local")
    assert hitl.ask("Good?", key="k", attachments=plan, provider="local").id == first.id
    plan.write_text("two")
    with pytest.raises(ConflictError):
        hitl.ask("Good?", key="k", attachments=plan, provider="local")


def test_a_name_in_the_header_cannot_lead_out_of_the_event(main, hitl):
    (main.path / "plan").write_text("one")
    event = hitl.ask("Good?", attachments="plan", provider="local")
    rewrite(event.path, "name: plan", "name: ../../plan")
    with pytest.raises(BrokenFileError, match="plain name"):
        hitl.show(event.id)


def test_too_much_in_all_is_refused_before_any_is_read(main, hitl):
    paths = [main.path / f"{number}.bin" for number in range(12)]
    for path in paths:
        with path.open("wb") as file:
            file.truncate(50 * 2**20)

    tracemalloc.start()
    try:
        with pytest.raises(InvalidInputError, match="100 MiB in all"):
            hitl.ask("Look?", provider="local", attachments=paths)
        assert tracemalloc.get_traced_memory()[1] < 40 * 2**20
    finally:
        tracemalloc.stop()
    assert hitl.list() == []
