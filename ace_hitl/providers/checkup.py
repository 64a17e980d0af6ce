"""For `doctor`: a setting that names a provider with which no ask could be made."""

from collections.abc import Iterator

from ace_hitl.model.errors import ProviderUnavailableError, UnknownProviderError
from ace_hitl.model.upkeep import Finding
from ace_hitl.providers import registry
from ace_hitl.settings import loading
from ace_hitl.workspace.workspace import Workspace


def findings(workspace: Workspace) -> Iterator[Finding]:
    if not (workspace.server or workspace.home.has_files):
        return
    for entry in loading.anew(workspace).entries("provider"):
        try:
            if (name := entry.value.strip()) not in ("", registry.AUTO):
                registry.load(name)
        except (UnknownProviderError, ProviderUnavailableError) as error:
            yield Finding("broken", entry.file, str(error), line=entry.line)
