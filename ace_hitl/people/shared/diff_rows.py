"""A diff as the inboxes show it, with git's headers in words."""

import re

from ace_hitl.model.diffs import Row, rows

# What the file's own row says already, and hashes. Only a link's `index` line tells anything.
_SAYS_NOTHING = re.compile(r"--- |\+\+\+ |similarity |old mode |index \S+( 100\d+)?$")
_IN_WORDS = {
    r"(new|deleted) file mode 100644": r"\1 file",
    r"(new|deleted) file mode 100755": r"\1 executable file",
    r"(new|deleted) file mode 120000": r"\1 symbolic link",
    r"new mode 100755": "becomes executable",
    r"new mode 100644": "is no longer executable",
    r"index \S+ 120000": "symbolic link",
}


def diff_rows(diff: str) -> list[Row]:
    """A header that is not known stays as it is. Each text must still be made `legible`."""
    found = []
    for row in rows(diff):
        if row.kind == "file":
            found.append(Row("file", _name(row.text.removeprefix("diff --git "))))
        elif row.kind != "header":
            found.append(row)
        elif not _SAYS_NOTHING.match(row.text):
            found.append(Row("note", _in_words(row.text)))
    return found


def _name(both: str) -> str:
    if same := re.fullmatch(r'("?)a/(.*) \1b/\2', both):
        return same[1] + same[2]
    return re.sub(r'^("?)a/(.*) ("?)b/', r"\1\2 → \3", both)


def _in_words(header: str) -> str:
    for pattern, words in _IN_WORDS.items():
        if found := re.fullmatch(pattern, header):
            return found.expand(words)
    return header
