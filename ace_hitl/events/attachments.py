"""Reads the files that an asker attaches."""

import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import count

from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.text import (
    MAX_ATTACHED_BYTES,
    MAX_ATTACHMENT_BYTES,
    MAX_ATTACHMENTS,
    MIB,
    clean_text,
)
from ace_hitl.model.values import Attachment


def read_all(paths: Iterable[str]) -> dict[str, bytes]:
    """By name. A second `log.txt` becomes `log-2.txt`."""
    contents: dict[str, bytes] = {}
    paths = list(dict.fromkeys(paths))
    require_room([min(_size_of(path), MAX_ATTACHMENT_BYTES) for path in paths])
    for path in paths:
        name = clean_text(os.path.basename(path), "attachment's name")
        name = "".join(letter if letter.isprintable() else "_" for letter in name) or "_"
        stem, suffix = os.path.splitext(name)
        # Some file systems ignore case.
        taken = {known.casefold() for known in contents}
        names = (f"{stem}-{number}{suffix}" if number > 1 else name for number in count(1))
        contents[next(free for free in names if free.casefold() not in taken)] = _read(path)
        require_room([*map(len, contents.values())])  # A pipe shows its size only now.
    return contents


def require_room(sizes: Sequence[int]) -> None:
    if len(sizes) > MAX_ATTACHMENTS or sum(sizes) > MAX_ATTACHED_BYTES:
        raise InvalidInputError(
            f"The attachments are over the limit of {MAX_ATTACHMENTS} files and "
            f"{MAX_ATTACHED_BYTES // MIB} MiB in all. Attach fewer, or name their paths in the "
            "question.",
            code="too_large",
        )


def _size_of(path: str) -> int:
    try:
        return os.stat(path).st_size
    except OSError:
        return 0  # Reading it says why.


def checked_files(contents: Mapping[str, bytes]) -> dict[str, bytes]:
    """Those that a server's caller has read."""
    for name, content in contents.items():
        is_plain = name.isprintable() and "/" not in name and name not in ("", ".", "..")
        if not is_plain or len(name.encode()) > 255 or len(content) > MAX_ATTACHMENT_BYTES:
            raise InvalidInputError(
                f"An attachment needs a plain name and at most {MAX_ATTACHMENT_BYTES // MIB} MiB."
            )
    return dict(contents)


def described(contents: dict[str, bytes]) -> tuple[Attachment, ...]:
    return tuple(
        Attachment(name, len(content), hashlib.sha256(content).hexdigest())
        for name, content in contents.items()
    )


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_ATTACHMENT_BYTES + 1)
    except OSError as error:
        raise InvalidInputError(f"Cannot attach {path}: {error.strerror}.") from None
    if len(content) > MAX_ATTACHMENT_BYTES:
        raise InvalidInputError(
            f"The attachment {path} is over the limit of {MAX_ATTACHMENT_BYTES // MIB} MiB. "
            "Attach a part of it, or name its path in the question.",
            code="too_large",
        )
    return content
