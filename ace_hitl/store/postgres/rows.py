"""A row of `events`, as a reading of its event."""

from ace_hitl.model.errors import BrokenFileError
from ace_hitl.model.folders import folder_of
from ace_hitl.model.record import Record, Stamp
from ace_hitl.store import posts, records
from ace_hitl.store.codec import parsed
from ace_hitl.store.document import Document
from ace_hitl.store.postgres.database import Row
from ace_hitl.store.postgres.listener import ALIVE
from ace_hitl.store.postgres.scope import SHARED
from ace_hitl.store.protocol import Stored

_NAMES = ("id", "shelf", "flagged", "modified_at", "document", "record", "mark", "last_post")
_ENCRYPTED = ("secret", "clipboard")
COLUMNS = f"""{", ".join((*_NAMES, *_ENCRYPTED))}, (
    SELECT array_agg(presence) FROM presence
    WHERE presence.project = events.project AND subject = events.id COLLATE "default" AND {ALIVE}
)"""


def row_of(selected: tuple[object, ...]) -> Row:
    return dict(zip((*_NAMES, *_ENCRYPTED, "present"), selected, strict=True))


def record_of(row: Row) -> Record:
    return records.parsed(Record, row["record"], _name_of(row))


def stored_of(row: Row) -> Stored:
    record = record_of(row)
    try:
        document, question = parsed(row["document"], row["id"])
        last_post = row["last_post"] and posts.decode(row["last_post"])
    except BrokenFileError as error:
        raise error.at(_name_of(row)) from None
    return Stored(
        id=row["id"],
        document=document,
        question=question,
        record=record,
        shelf=row["shelf"],
        path=None,
        worktree=record.worktree,
        branch=record.branch,
        owner=record.asked.by or "",
        modified_at=row["modified_at"],
        version=row["document"],
        still=True,
        effect_start=row["mark"] and records.parsed(Stamp, row["mark"], _name_of(row)),
        present=frozenset(row["present"] or ()),
        holds_secret=row["secret"] is not None,
        last_post=last_post,
    )


def new_row(event_id: str, document: Document, record: Record, shelf: str, is_thread: bool) -> Row:
    is_shared = is_thread or document.string("thread_id")
    return {
        "id": event_id,
        "keeper": SHARED if is_shared else record.asked.by or "nobody",
        "session": record.session or document.string("requester_session_id"),
        "request_id": document.string("lab_request_id"),
        "modified_at": record.asked.at,
        "document": document.text,
        **shelved(shelf),
        **recorded(record),
    }


def shelved(shelf: str) -> Row:
    return {"shelf": shelf, "folder": folder_of(shelf)}


def recorded(record: Record) -> Row:
    ending = record.answer or record.cancellation
    return {"record": records.dumped(record), "settled_at": ending and ending.stamp.at}


def _name_of(row: Row) -> str:
    return f"event {row['id']} in the database"
