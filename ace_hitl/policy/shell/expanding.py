"""From a word as it is written to the arguments that it becomes."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from ace_hitl.policy.shell.nodes import Parameter, Pieces, Substitution, Text
from ace_hitl.policy.shell.syntax import UNKNOWN, NotUnderstoodError, Unknown, Word

MOST_ALTERNATIVES = 256
LONGEST_WORD = 256 * 1024
ANY = Word(UNKNOWN, unknowns=(Unknown(quoted=True),))
HOME = Parameter("~", quoted=True)
"""What `~` stands for."""

Lookup = Callable[[Parameter | Substitution], Word]

_OPEN, _COMMA, _CLOSE = (Text(character, quoted=False) for character in "{,}")
_ESCAPED = {ord(character): f"[{character}]" for character in "*?["}


def arguments(word: Pieces, lookup: Lookup) -> Iterator[Word]:
    # bash expands these, as in an assignment, and zsh does not.
    if "~" in (bare := _bare(word)) and re.match(r"\w[^=/]*=(.*:)?~", bare):
        raise NotUnderstoodError("a ~ that shells read differently")
    for pieces in _alternatives(word):
        if not pieces:
            raise NotUnderstoodError("a brace expansion with an empty word")
        argument = _joined(_with_home(pieces), lookup, splits=True)
        if argument.text or any(piece.quoted for piece in pieces):
            yield argument


def value(word: Pieces, lookup: Lookup) -> Word:
    """Of a variable or a here-string, where nothing is split or globbed."""
    bare = _bare(word)
    if "{" in bare or "}" in bare:
        raise NotUnderstoodError("a brace outside quotes in a value")
    if re.search(r"[:\0][~=]|^~[^/]*:", bare):
        raise NotUnderstoodError("a ~ or = in a value that shells read differently")
    return _joined(_with_home(word), lookup, splits=False)


def vague(*words: Word) -> Word:
    """Any text, which may come from these words."""
    unknowns = (unknown for word in words for unknown in word.unknowns)
    names = {name for each in unknowns for name in (each.variable, *each.may_hold) if name}
    return Word(UNKNOWN, unknowns=(Unknown(quoted=True, may_hold=tuple(sorted(names))),))


def inherited(name: str) -> Word:
    """The value of a variable that the line has not set."""
    return Word(UNKNOWN, unknowns=(Unknown(quoted=True, variable=name),))


def is_one_argument(word: Pieces) -> bool:
    expansions = [piece for piece in word if not isinstance(piece, Text)]
    is_list = Parameter("@", quoted=True) in expansions
    return all(piece.quoted for piece in expansions) and not is_list and not _has_glob(word)


def _has_glob(word: Pieces) -> bool:
    bare = _bare(word)
    return "*" in bare or "?" in bare or ("[" in bare and bare != "[")


def _bare(word: Pieces) -> str:
    """What is outside quotes, with `UNKNOWN` for each other piece."""
    return "".join(p.text if isinstance(p, Text) and not p.quoted else UNKNOWN for p in word)


def _alternatives(word: Pieces) -> list[Pieces]:
    if _OPEN not in word and _CLOSE not in word:
        return [word]
    if word.count(_OPEN) > 16:
        raise NotUnderstoodError("more than 16 braces in a word")
    depth, has_choice = 0, False
    for piece in word:
        depth += (piece == _OPEN) - (piece == _CLOSE)
        if depth < 0:
            break
        has_choice |= depth > 0 and (
            piece == _COMMA or (isinstance(piece, Text) and ".." in piece.text)
        )
        if depth and not isinstance(piece, Text):
            raise NotUnderstoodError("a variable or a substitution in braces")
    if depth:
        raise NotUnderstoodError("an unmatched brace")
    if not has_choice:
        return [word]
    # zsh splits first and expands the braces in one of the parts.
    if any(
        isinstance(p, Substitution) or (isinstance(p, Parameter) and p.name in "@*") for p in word
    ):
        raise NotUnderstoodError("a substitution beside a brace expansion")
    return _expanded(word)


def _expanded(word: Pieces) -> list[Pieces]:
    if _OPEN not in word:
        return [word]
    start = word.index(_OPEN)
    depth, cuts = 0, [start]
    for at in range(start, len(word)):
        depth += (word[at] == _OPEN) - (word[at] == _CLOSE)
        if depth == 0 or (depth == 1 and word[at] == _COMMA):
            cuts.append(at)
        if depth == 0:
            break
    choices = [word[before + 1 : after] for before, after in pairwise(cuts)]
    words: list[Pieces] = []
    for choice in choices if choices[1:] else _range(choices[0]):
        words += _expanded(word[:start] + choice + word[cuts[-1] + 1 :])
        if len(words) > MOST_ALTERNATIVES:
            raise NotUnderstoodError(f"braces that make more than {MOST_ALTERNATIVES} words")
    return words


def _range(inside: Pieces) -> Iterator[Pieces]:
    if not (found := re.fullmatch(r"(0|[1-9][0-9]{0,8})\.\.(0|[1-9][0-9]{0,8})", _bare(inside))):
        raise NotUnderstoodError("an unusual brace expansion")
    first, last = int(found[1]), int(found[2])
    step = 1 if first <= last else -1
    return ((Text(str(number), quoted=False),) for number in range(first, last + step, step))


def _with_home(word: Pieces) -> Pieces:
    for at, piece in enumerate(word):
        if not isinstance(piece, Text) or not piece.text:
            continue  # zsh looks for `~` and `=` after an empty piece has gone.
        if piece.quoted or piece.text[0] not in "~=":
            break
        if piece.text[0] == "=":
            if word[at:] == (Text("=", quoted=False),) or piece.text.startswith("=="):
                break
            raise NotUnderstoodError("a word that starts with =, which zsh takes for a program")
        if at or not (piece.text.startswith("~/") or word == (Text("~", quoted=False),)):
            raise NotUnderstoodError("a ~ that is not the home folder")
        return (HOME, Text(piece.text[1:], quoted=False), *word[1:])
    return word


def _joined(word: Pieces, lookup: Lookup, *, splits: bool) -> Word:
    is_glob = splits and _has_glob(word)
    if is_glob and re.search(r"\*\*\*|\[(?![\w.][\w.,-]*\])", _bare(word), re.A):
        raise NotUnderstoodError("an unusual glob")
    texts: list[str] = []
    unknowns: list[Unknown] = []
    length = 0
    for piece in word:
        if isinstance(piece, Text):
            text, is_literal = piece.text, piece.quoted
        else:
            found, quoted = lookup(piece), piece.quoted or not splits
            if found.is_glob and splits and len(word) == 1:
                return found._replace(unquoted=not quoted)
            # bash splits and globs a value outside quotes, and zsh does not.
            if found.is_glob or (not quoted and any(c in found.text for c in " \t\n*?[\\(")):
                found = vague(found)
            text, is_literal = found.text, True
            quoted &= not (splits and isinstance(piece, Parameter) and piece.name == "@")
            unknowns += (each._replace(quoted=quoted and each.quoted) for each in found.unknowns)
        texts.append(text.translate(_ESCAPED) if is_glob and is_literal else text)
        if (length := length + len(text)) > LONGEST_WORD:
            raise NotUnderstoodError(f"a word of more than {LONGEST_WORD} characters")
    return Word("".join(texts), is_glob, tuple(unknowns))
