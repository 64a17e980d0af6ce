"""Repairs the headers that the Ruby tool wrote and YAML refuses or misreads.

It never quotes a list item, nor text that starts with a dash or holds a control character, and
it leaves line breaks as they are.
"""

import re

from ace_hitl.model.errors import BrokenFileError
from ace_hitl.model.text import visible
from ace_hitl.store.body import Body
from ace_hitl.store.yaml.read import load_mapping
from ace_hitl.store.yaml.values import Quoted
from ace_hitl.store.yaml.write import inline

_QUOTED = r'"(?>[^"\\]++|\\.)*+"'
# A list of several lines ends before the key that Ruby writes next. It must not reach over another
# entry, or one typing slip would cost a person all the lines in between.
_ENTRY = re.compile(
    rf"""^([\w-]+):[ ](
        (?:(?<=^tags:[ ])|(?<=^questions:[ ])) \[
        (?: (?!.*\][ \t\r]*+\n[\w-]+:) .*\n (?!(?:tags|questions|choices|effect|pins|answered):) )*?
        .*\] (?=[ \t\r]*+\n(?:questions|assignment|step|step_name|resume_instructions|answered):)
      | {_QUOTED} (?=[ \t\r]*+$)
      | .*[^ \t\r\n]
    )""",
    re.M | re.X,
)
# Each entry costs a run of the parser. No header of the Ruby tool's has nearly so many.
_MOST_ENTRIES = 1000


def repaired(header: str, body: Body) -> str:
    """Quote the entries at fault. What is left, the parser then refuses by its line."""
    seen: set[str] = set()

    def entry(found: re.Match[str]) -> str:
        key, value = found[1], found[2].replace("\r\n", "\n")
        if key in seen:  # Broken whatever we do, and `questions` would read the body each time.
            return found[0]
        seen.add(key)
        if re.fullmatch(_QUOTED, value):
            # A person who wraps a line indents the rest of it, and YAML rightly joins those.
            if re.search(r"\n\S", value) or visible(value) != value:
                return f"{key}: " + visible(value).replace("\n", "\\n")
            return found[0]
        is_list = value[0] + value[-1] == "[]" and not value.startswith("[" * 9)
        suspect = is_list or value[:2] in ("-", "- ") or visible(value) != value
        # We quote list items, so a fault among quoted ones in our own file is a person's.
        if not suspect or (ours and value.startswith('["')) or _parses(found[0]):
            return found[0]
        if not is_list:
            return f"{key}: {inline(value)}"
        joined = value[1:-1]
        if key != "questions":
            return f"{key}: {inline(joined.split(', '))}"
        texts = (not ours and body.questions_joined_as(joined)) or body.bullets or (joined,)
        return f"{key}: {inline([Quoted(text) for text in texts])}"

    ours = "\nformat_version:" in header
    return _ENTRY.sub(entry, header, count=_MOST_ENTRIES)


def _parses(text: str) -> bool:
    try:
        load_mapping(text)
    except BrokenFileError:
        return False
    return True
