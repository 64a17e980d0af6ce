"""Hides credentials in what leaves the machine or lasts. `credentials` says what one is."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING, Any, TypeVar

from ace_hitl.model.ids import hex_of
from ace_hitl.model.notes import spell_value
from ace_hitl.model.plain import to_plain
from ace_hitl.model.record import Answer
from ace_hitl.model.secret_files import SECRET_ENDINGS, SSH_KEYS, is_secret_file
from ace_hitl.model.values import REDACTED, Action, Effect, Event, Explanation, LogEntry, Question

if TYPE_CHECKING:
    from ace_hitl.model.mail import Post

# Each pattern in `credentials` needs one of these, and compiling those costs more than a command.
_HINTS = (
    *("token", "secret", "pass", "credential", "key", "auth", "bearer", "cookie", "_pw", "-pw"),
    *("pwd", "pat=", "pat:", "_pat", "@", " -u", "-user", "mysql", "mariadb", "login", "redis-cli"),
    *("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "glpat-", "gldt-", "glrt-", "glptt-", "xox", "xapp-"),
    *("k_live_", "k_test_", "whsec_", "sk-", "npm_", "pypi-", "hf_", "_v1_", "shpat_", "shpss_"),
    *("shpca_", "aiza", "gocspx-", "tk_", "lin_api_", "hitl_", "sg.", "ya29.", "hvs.", "hvb."),
    *("akia", "asia", "eyj", "hooks.slack", "/webhooks/", "kubeconfig", "netrc", "npmrc", "pypirc"),
    *("sudo", "stdin"),
    *SECRET_ENDINGS,
    *SSH_KEYS,
)
_SHORTEST_ECHO, _MOST_ECHOES = 6, 100
_Asked = TypeVar("_Asked", Question, Event)


def masked(text: str, *, is_command: bool = False, file: str = "") -> str:
    """With `[REDACTED]` for each credential. If the text is the content of a secret `file`, every
    value counts as one."""
    return _without(text, _find(text, is_command, file))


def without_echoes(text: str, source: str) -> str:
    """Without the credentials of `source`, which may stand here with nothing to tell them by."""
    for start, end in _find(source)[:_MOST_ECHOES]:
        if end - start >= _SHORTEST_ECHO:
            text = text.replace(source[start:end], REDACTED)
    return text


def masked_part(command: str, start: int, end: int) -> str:
    """What is a credential may show only in the whole line."""
    found = _in_command(command)
    start, end = _masked_span((start, end), found)
    return _without(command, found)[start:end]


@lru_cache(maxsize=1)  # A long line has many parts.
def _in_command(command: str) -> tuple[tuple[int, int], ...]:
    return tuple(_find(command, True))


def _masked_span(span: Sequence[int], found: Sequence[tuple[int, int]]) -> tuple[int, int]:
    """Where it lies once those are masked. It takes in each that it cuts."""
    start, end = span
    for first, last in found:
        start, end = (
            (first if first < start < last else start),
            (last if first < end < last else end),
        )

    def moved(at: int) -> int:
        return at + sum(len(REDACTED) - (last - first) for first, last in found if last <= at)

    return moved(start), moved(end)


def masked_quotes(text: str, command: str) -> str:
    """Of a text that may quote the command's credentials, whole or cut short by an ellipsis."""
    for start, end in _in_command(command)[:_MOST_ECHOES]:
        *cut, rest = text.replace(credential := command[start:end], REDACTED).split("…")
        for number, part in enumerate(cut):
            sizes = range(min(len(part), len(credential)), 0, -1)
            if size := next((n for n in sizes if part.endswith(credential[:n])), 0):
                cut[number] = part[:-size] + REDACTED
        text = "…".join((*cut, rest))
    return masked(text, is_command=True)


def could_be_masked_as(whole: str, shown: str) -> bool:
    """Whether `shown` is `whole` with some parts masked, spacing aside."""
    first, *parts = "".join(shown.split()).split(REDACTED)
    whole, at = "".join(whole.split()), len(first)
    if not (parts and whole.startswith(first)):
        return False
    for part in parts[:-1]:
        if (at := whole.find(part, at)) < 0:
            return False
        at += len(part)
    return whole.endswith(parts[-1], at)


def _find(text: str, is_command: bool = False, file: str = "") -> list[tuple[int, int]]:
    secret_file = file if file and is_secret_file(file) else ""
    if not (secret_file or any(map(text.lower().__contains__, _HINTS))):
        return []
    from ace_hitl.model.credentials import find

    return find(text, is_command=is_command, secret_file=secret_file)


def _without(text: str, spans: Sequence[tuple[int, int]]) -> str:
    kept = zip((0, *(end for _, end in spans)), (*(start for start, _ in spans), None), strict=True)
    return REDACTED.join(text[start:end] for start, end in kept)


def masked_file(name: str, content: bytes) -> bytes:
    """Nothing can be masked within a binary file, so a secret one goes whole."""
    if b"\0" in content:
        return REDACTED.encode() if is_secret_file(name) else content
    text = masked(content.decode(errors="surrogateescape"), file=name)
    return text.encode(errors="surrogateescape")


def masked_argv(argv: Sequence[str]) -> tuple[str, ...]:
    """As one line, since a value may follow its option. A quote mark in an argument quotes nothing,
    and the backtick keeps any from being taken as certain."""
    argv = _with_whole_values_masked(argv)
    line = " ".join(("`", *argv))
    spans, found = _find(line, True)[::-1], []
    for argument, start in zip(
        argv, accumulate((len(a) + 1 for a in argv), initial=2), strict=False
    ):
        own = []
        while spans and spans[-1][0] < start + len(argument):
            first, last = spans.pop()
            own.append((max(0, first - start), last - start))
        found.append(_without(argument, own))
    return tuple(found)


def _with_whole_values_masked(argv: Sequence[str]) -> Sequence[str]:
    """In quotes, an argument such as `two words` is certainly one value."""
    if not _find(" ".join(argv), True):
        return argv
    import shlex

    with suppress(ValueError):
        if len(found := shlex.split(masked(shlex.join(argv), is_command=True))) == len(argv):
            return found
    return argv


def masked_step(step: LogEntry) -> LogEntry:
    return step._replace(title=_optional(step.title), details=_plain(to_plain(dict(step.details))))


def named_by_hash(text: str) -> dict[str, object]:
    """Stands for a content or a body in the audit log."""
    return {"bytes": len(text.encode(errors="surrogateescape")), "sha256": hex_of(text)}


def _plain(value: Any, name: str = "") -> Any:
    """Each text within a value as JSON holds it. `name` is its key."""
    if isinstance(value, dict):
        return {key: _plain(item, str(key)) for key, item in value.items()}
    if isinstance(value, list) and name in ("argv", "effect") and {*map(type, value)} == {str}:
        return list(masked_argv(value))
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if not isinstance(value, str):
        return value
    if name == "command":
        return masked(value, is_command=True)
    value, label = masked(value), f"{name}="
    pair = masked(label + value) if name and " " not in value else label + value
    return pair.removeprefix(label) if pair.startswith(label) else value


def masked_effect(effect: Effect | None) -> Effect | None:
    return effect and effect._replace(argv=masked_argv(effect.argv))


def secret_file_of(action: Action | None) -> str:
    """One that it writes, whose content is then its context. A proposal's is in its diff."""
    written = action.writes if action and action.command is None else ()
    return next(filter(is_secret_file, written), "")


def masked_question(asked: _Asked) -> _Asked:
    """Paths and ids stay, as answers and rules name them."""
    action, handed, resume = asked.action, asked.clipboard, asked.resume_instructions
    if action and action.command:
        action = action._replace(command=masked(action.command, is_command=True))
    return asked._replace(
        title=masked(asked.title),
        questions=tuple(map(masked, asked.questions)),
        context=asked.context and masked(asked.context, file=secret_file_of(action)),
        choices=tuple(c._replace(label=c.label and masked(c.label)) for c in asked.choices),
        effect=masked_effect(asked.effect),
        action=action,
        resume_instructions=resume and masked(resume, is_command=True),
        clipboard=handed and handed._replace(value=masked(handed.value)),
    )


def masked_answer(answer: Answer) -> Answer:
    """The same answer if it holds no credential."""
    text, values = _masked_form(answer.text, answer.values)
    after = answer._replace(text=text, note=_optional(answer.note), values=values)
    return answer if after == answer else after._replace(masked=True)


def _masked_form(text: str, given: Mapping[str, object]) -> tuple[str, dict[str, object]]:
    """The text spells the values too, and only they tell where each ends."""
    values = dict(given)
    for name, value in given.items():
        if isinstance(value, str):
            is_named = masked(f"{name}={value}").startswith(f"{name}={REDACTED}")
            values[name] = REDACTED if is_named else masked(value)
            text = text.replace(spell_value(name, value), spell_value(name, str(values[name])))
    return masked(text), values


def masked_post(post: "Post") -> "Post":
    """The same post if it holds no credential. A summary is often the start of the body."""
    after = post._replace(
        summary=post.summary and masked(without_echoes(post.summary, post.body)),
        body=masked(post.body),
        payload_json=_masked_json(post.payload_json),
        artifacts=tuple(
            item._replace(path=masked(item.path), metadata_json=_masked_json(item.metadata_json))
            for item in post.artifacts
        ),
    )
    return post if after == post else after._replace(masked=True)


def _masked_json(text: str | None) -> str | None:
    """Still JSON, and byte for byte as it was if it holds no credential."""
    if not text:
        return text
    try:
        value = json.loads(after := masked(text))
        return after if (whole := _plain(value)) == value else json.dumps(whole)
    except (ValueError, RecursionError):
        return text if after == text else json.dumps(after)


def masked_event(event: Event) -> Event:
    """For a face that is off this machine. Its digest is still that of what was asked."""
    command = event.action and event.action.command
    if event.explanation and command:
        event = event._replace(explanation=_with_spans_moved(event.explanation, command))
    event = masked_question(event)
    effect = event.effect and event.effect._replace(
        output=_optional(event.effect.output), detail=_optional(event.effect.detail)
    )
    answer, values = _masked_form(event.answer or "", event.values)
    return event._replace(
        effect=effect,
        changed_files=tuple(
            file._replace(path=masked(file.path), new_path=_optional(file.new_path))
            for file in event.changed_files
        ),
        answer=event.answer and answer,
        values=values,
        note=_optional(event.note),
        cancel_reason=_optional(event.cancel_reason),
        problem=_optional(event.problem),
        cannot_apply=_optional(event.cannot_apply),
        cannot_approve=_optional(event.cannot_approve),
    )


def _with_spans_moved(explanation: Explanation, command: str) -> Explanation:
    found = _in_command(command)
    concerns = (
        each._replace(span=_masked_span(each.span, found)) if each.span else each
        for each in explanation.concerns
    )
    return explanation._replace(concerns=tuple(concerns))


def _optional(text: str | None) -> str | None:
    return text and masked(text)
