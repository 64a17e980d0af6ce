"""A mailbox: one Markdown file for each message, numbered in order of arrival."""

import os
from collections.abc import Callable

from ace_hitl.model.errors import BrokenFileError
from ace_hitl.model.plain import to_plain
from ace_hitl.model.times import read_time
from ace_hitl.model.values import Message
from ace_hitl.store.document import Document
from ace_hitl.store.files import disk


class Mailbox:
    def __init__(self, folder: str, warn: Callable[[str], None]):
        self._folder, self._warn = folder, warn

    def post(self, message: Message) -> Message:
        with disk.locked(f"{self._folder}/.lock"):
            names = self._names()
            if repeated := self._name_of(message.id, names):
                return self._read(repeated)
            number = int(names[-1].partition("-")[0]) + 1 if names else 1
            fields = {key: item for key, item in to_plain(message).items() if key != "text"}
            document = Document.compose(fields, f"\n{message.text}\n")
            disk.write(f"{self._folder}/{number:010}-{message.id}.md", document.text)
        return message

    def messages(self) -> list[Message]:
        found = []
        for name in self._names():
            try:
                found.append(self._read(name))
            except FileNotFoundError:
                continue
            except BrokenFileError as error:
                self._warn(str(error.at(f"{self._folder}/{name}")))
        return found

    def remove(self, message_id: str) -> bool:
        if not (name := self._name_of(message_id, self._names())):
            return False
        try:
            os.unlink(f"{self._folder}/{name}")
        except FileNotFoundError:
            return False
        disk.sync_folder(self._folder)
        return True

    def _names(self) -> list[str]:
        names = disk.names_in(self._folder)
        return sorted(n for n in names if n.endswith(".md") and n.partition("-")[0].isdecimal())

    def _name_of(self, message_id: str, names: list[str]) -> str | None:
        return next((name for name in names if _id_in(name) == message_id), None)

    def _read(self, name: str) -> Message:
        document = Document(disk.read_text(f"{self._folder}/{name}")[0])
        sender, created_at = document.string("sender"), read_time(document.string("created_at"))
        if not (sender and created_at):
            raise BrokenFileError("a message needs `sender` and `created_at`", 1)
        text = document.body.text.replace("\r\n", "\n").strip()
        return Message(_id_in(name), text, sender, created_at, document.string("reply_to"))


def _id_in(name: str) -> str:
    return name.partition("-")[2].removesuffix(".md")
