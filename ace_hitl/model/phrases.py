"""Whether free text is a plain no, or a clear yes.

Doubt never approves, so a no is known by how it opens, and a yes only if there is nothing else.
"""

import re
from collections.abc import Iterator

_Words = tuple[str, ...]
_Phrases = frozenset[_Words]


def _phrases(text: str) -> _Phrases:
    return frozenset(tuple(each.split()) for each in text.split(","))


_NO = _phrases(
    "no, n, nope, nah, negative, never, no way, no go, no-go, deny, denied, reject, rejected, "
    "decline, declined, stop, cancel, abort, skip, wait, hold, hold on, hold off, later, dont, "
    "do not, not yet, not now, not right now, not today, not ok, not okay, not ready, not this, "
    "not that, not really, not at all, not at the moment, not at this time, not approved, "
    "absolutely not, certainly not, definitely not, of course not, better not, rather not, "
    "leave it, leave it alone, leave it be, leave it as is, leave it as it is, forget it, "
    "forget about it, never mind, nevermind, nvm, hang on, hang on a sec, hang on a second, "
    "hang on a minute, hold on a sec, hold on a second, hold on a minute, one sec, one moment, "
    "not tonight, not this time, not safe, not good, no good, no need, no chance, "
    "lets not, i dont think so, i said no, you cant, 👎, ❌, 🛑, ⛔"
)
_NO_OPENINGS = _phrases(
    "dont, do not, never, not yet, not now, not until, not before, not approved, lets not, "
    "hold off, wait for, wait until, wait a, reject, rejected, denied, nope, nah, i dont want, "
    "i do not want, i dont approve, i do not approve, i cant approve, i cannot approve, "
    "i wont approve, id rather not, id rather you didnt, id rather we didnt, you must not"
)
_STOPPING = ("stop", "cancel", "abort", "skip", "hold")
_HARMLESS_OPENINGS = _phrases(
    "dont care, dont mind, dont know, dont worry, dont forget, do not care, do not mind, "
    "do not know, do not worry, do not forget, never mind"
)
# `no` cannot describe these, as it does `cache` in `no cache needed`.
_AFTER_NO = _phrases(
    "i, im, we, you, it, its, that, thats, this, the, a, not, but, because, since, just, only, "
    "please, thanks, lets, use, keep, leave, try, sorry, wrong"
)
_DOUBTFUL_OPENINGS = _phrases(
    "not, no need, no idea, im not, i am not, were not, we are not, its not, it is not, thats not, "
    "that is not, this is not, this isnt, i dont, i do not, i cant, we dont, we do not, we cant, "
    "we shouldnt, you shouldnt, you should not"
)
_YES = _phrases(
    "approve, approved, i approve, yes, y, yep, yeah, ok, okay, sure, lgtm, looks good, "
    "looks good to me, go ahead, proceed, ship it, do it, 👍"
)
_COURTESIES = _phrases("please, thanks, thank you")
_FILLERS = _COURTESIES | _phrases("sorry, actually, but, oh, hm, hmm, uh, um, ugh, well, hell, god")
_OBJECTS = _phrases("it, this, that, now, yet, for now, do it, do that")
_CLAUSE_END = r"[,;!?\n()\u2013\u2014\u2026]|[.:](?=[\s.]|$)| -+ "
_SKIN_TONES = "\U0001f3fb\U0001f3fc\U0001f3fd\U0001f3fe\U0001f3ff"
_MARKS = "'*_`\"\u201c\u201d>#-.\ufe0f" + _SKIN_TONES
_LONGEST = 2000
_MOST_WORDS = 8
"""No phrase has more."""


def is_refusal(text: str) -> bool:
    """`no`, `Not yet.` and `No, leave it` are. `no cache needed` is not."""
    first, *later = [*_clauses(text)] or [()]
    if _opens(_after(first, _FILLERS), _YES):  # `Yes, but not yet`
        return any(map(_refuses, (_after(first, _YES | _FILLERS), *later)))
    # Other clauses may answer other things, as in a list, unless they take the first back.
    takes_back = (words for words in later if words[0] in ("actually", "but", "wait", "dont"))
    return _refuses(first) or any(map(_is_no, takes_back))


def is_declining_name(text: str) -> bool:
    """Of a choice's id or label. `Never` and `Later` may well answer `when?`."""
    return is_refusal(text) and next(_clauses(text))[0] not in ("never", "later")


def may_be_refusal(text: str) -> bool:
    """`I'm not sure` and `no need to tag` may inform an agent, but are nothing to run with."""
    return bool(_opens(_after(next(_clauses(text), ()), _FILLERS), _DOUBTFUL_OPENINGS))


def has_negation(text: str) -> bool:
    return bool(re.search(r"(?i)\b(?:no|not|never|dont|cant)\b|n['\u2019]t\b", text[:_LONGEST]))


def _refuses(clause: _Words) -> bool:
    words = _after(clause, _FILLERS)
    if _is_no(words):
        return True
    if words[:1] == ("no",) and _opens(words := _after(words, _phrases("no")), _AFTER_NO):
        return True
    if words and words[0] in _STOPPING and len(words) <= 3:  # Not `stop the old worker first`.
        return words[0] == "abort" or words[1:2] in (("the",), ("this",), ("everything",))
    return bool(_opens(words, _NO_OPENINGS)) and not _opens(words, _HARMLESS_OPENINGS)


def is_clear_yes(text: str) -> bool:
    words = tuple(word for clause in _clauses(text) for word in clause)
    is_whole = len(text) <= _LONGEST and not re.search(r"[?\u2026]|\.\.", text)
    return is_whole and bool(_after(words, _COURTESIES)) and _only(words, _YES | _COURTESIES)


def _clauses(text: str) -> Iterator[_Words]:
    """Those that say anything, in lower case and without apostrophes."""
    plain = re.sub(r"(?<=\w)['`\u00b4\u2019](?=\w)", "", text[:_LONGEST].casefold())
    for clause in re.split(_CLAUSE_END, re.sub(r"\b(?:no+)+\b", "no", plain)):
        words = tuple(filter(None, (word.strip(_MARKS) for word in clause.split())))
        if _after(words, _FILLERS):
            yield words


def _is_no(words: _Words) -> bool:
    rest = _after(words, _FILLERS)
    return bool(_opens(rest, _NO)) and _only(rest, _NO | _FILLERS | _OBJECTS)


def _opens(words: _Words, phrases: _Phrases) -> _Words:
    """The longest that fits, so that `no way` is not read as `no`."""
    start = words[:_MOST_WORDS]
    while start and start not in phrases:
        start = start[:-1]
    return start


def _after(words: _Words, phrases: _Phrases) -> _Words:
    while phrase := _opens(words, phrases):
        words = words[len(phrase) :]
    return words


def _only(words: _Words, phrases: _Phrases) -> bool:
    return bool(words) and not _after(words, phrases)
