"""Whether a search of a folder reaches a denied file, a credential or the outside."""

import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property

from ace_hitl.model.rules import Rule
from ace_hitl.policy.judge import contents
from ace_hitl.policy.judge.findings import Finding, may_be_denied_by, must_ask
from ace_hitl.policy.judge.places import Place, folded, within
from ace_hitl.policy.judge.sensitive import is_credential
from ace_hitl.policy.matching import last_name_pattern
from ace_hitl.policy.programs.behaviour import Search

# Packages bring certificates and samples that are nobody's secret.
_OF_PACKAGES = r"/(node_modules|site-packages|vendor|target|\.git|registry|pkg/mod|usr|nix/store)/"
_HINTS = r"env|rc$|key|pem|p12|pfx|jks|vars|id_|secret|cred|pass|kube|token|auth|tfstate|\.ssh"
_MORE_HINTS = r"\.aws|\.gnupg|\.azure|docker|account|clipboard|history|cnf|cfg|boto|p8|ppk|local\.s"
NEVER_FOR_CREDENTIALS = "No rule is offered for reading credentials."


class Searches:
    def __init__(self, place: Place, denials: list[Rule]):
        self._place, self._denials = place, denials

    @cached_property
    def _suspect(self) -> re.Pattern[str]:
        """A quick test, as there may be very many names."""
        names = (last_name_pattern(folded(rule.text)) for rule in self._denials)
        return re.compile("|".join((_HINTS, _MORE_HINTS, *names)))

    def objection(self, cwd: str, path: str, search: Search, *, as_words: bool) -> Finding | None:
        """With `as_words`, the names that are found become arguments of another command."""
        place = self._place
        folder = place.spellings(cwd, path)[0]
        if not place.sees_files:
            denying = (r for r in self._denials if place.denial(r, [folder], as_folder=True))
            rule = next(denying, None) if place.is_only_judge else None
            return rule and may_be_denied_by(rule)
        if within(place.home, folder) and place.below_top(folder) is None:
            return must_ask("searches the home folder", no_offer=NEVER_FOR_CREDENTIALS)
        if search.among in ("tracked", "modified"):
            links = filter(os.path.islink, contents.tracked(cwd, path)) if as_words else ()
            followed = (self._of_name(cwd, link, False) for link in links if os.path.isfile(link))
            return self._in_git(cwd, path, search) or next(filter(None, followed), None)
        try:
            is_folder = os.path.isdir(folder)
            paths = contents.searched(folder, search, with_links=as_words) if is_folder else ()
            return next(self._on_disk(folder, paths, search, as_words), None)
        except contents.TooManyError:
            limit = f"{contents.MOST_SEARCHED:,}"
            return must_ask(f"searches more than {limit} files, which are too many to check")

    def _in_git(self, cwd: str, pathspec: str, search: Search) -> Finding | None:
        """What is committed is no secret, unless a deny rule says so."""
        if not self._denials:
            return None
        try:
            paths = self._shown_by_git(cwd, pathspec, search)
        except contents.TooManyError:
            limit = f"{contents.MOST_COMMITS:,}"
            return must_ask(f"may show more than {limit} commits, which are too many to check")
        if paths is None:
            return must_ask("shows a file by its hash, so a deny rule cannot tell which")
        for path in map(os.path.normpath, self._suspects("", paths)):
            name = os.path.basename(path)
            is_named = not search.names or any(fnmatchcase(name, each) for each in search.names)
            if is_named and (rule := self._denial(path)):
                top = self._place.top
                if search.among == "tracked" or contents.unsaved(top, [path]).changed:
                    return may_be_denied_by(rule, f"may show {self._place.shortened(path)}")
        return None

    def _shown_by_git(self, cwd: str, pathspec: str, search: Search) -> list[str] | None:
        history, top = search.history, self._place.repository_of(cwd)
        if not (history and top):
            return contents.tracked(cwd, pathspec)
        if history.shows == "blobs":
            if not all(word.isprintable() for word in history.words):
                return None
            others = [word for word in history.words if not contents.is_object(cwd, word, "commit")]
            if any(contents.is_object(cwd, word, "blob") for word in others):
                return None
            return contents.tracked(cwd, pathspec) if others else []
        names = contents.in_history(cwd, history, pathspec)
        paths = [f"{top}/{name}" for name in names or ()]
        if history.shows == "files":
            folder = self._place.spellings(cwd, pathspec)[2]
            paths = [path for path in paths if within(path, folder)]
        is_whole = names is not None and history.shows != "files"
        return paths if is_whole else paths + contents.tracked(cwd, pathspec)

    def _suspects(self, folder: str, paths: Iterable[str]) -> Iterator[str]:
        is_suspect, start = self._suspect.search, len(folder)
        return (path for path in paths if is_suspect(folded(path[start:])))

    def _on_disk(
        self, folder: str, paths: Iterable[str], search: Search, as_words: bool
    ) -> Iterator[Finding]:
        place = self._place
        if search.follows_links or as_words:
            paths = [path for path in paths if not os.path.isdir(path) or os.path.islink(path)]
            for path in paths:
                finding = self._of_name(folder, path, as_words)
                if finding and not contents.is_left_out(folder, path, search):
                    yield finding
        for path in self._suspects(folder, paths):
            rule = self._denial(path)
            if (rule or self._is_secret(path)) and not contents.is_left_out(folder, path, search):
                stake = f"searches {place.shortened(path)}"
                if rule:
                    yield may_be_denied_by(rule, stake)
                elif place.below_top(path) is None or not contents.tracked(place.top, path):
                    yield must_ask("may show a credential", stake, NEVER_FOR_CREDENTIALS)

    def _of_name(self, folder: str, path: str, as_words: bool) -> Finding | None:
        place, name = self._place, path[len(folder) :]
        if as_words and re.search(r"""[\s'"\\*?]|/-""", name):
            return must_ask(f"would misread the name {place.shortened(path)}")
        if not os.path.islink(path):
            return None
        real, stake = os.path.realpath(path), f"follows the link {place.shortened(path)}"
        if rule := self._denial(real):
            return may_be_denied_by(rule, stake)
        if self._is_secret(real):
            return must_ask("may show a credential", stake, NEVER_FOR_CREDENTIALS)
        is_near = within(real, folder) or place.below_top(real) is not None
        return None if is_near else must_ask("leaves the worktree", stake)

    def _denial(self, path: str) -> Rule | None:
        return next((r for r in self._denials if self._place.denial(r, [path]) == "deny"), None)

    def _is_secret(self, path: str) -> bool:
        if self._place.is_where_secrets_wait(path):
            return path.endswith(("/secret", "/clipboard"))
        named = self._place.below_top(path)
        is_own = not re.search(_OF_PACKAGES, f"/{named}" if named else path)
        return is_own and is_credential(named or path) and os.path.isfile(path)
