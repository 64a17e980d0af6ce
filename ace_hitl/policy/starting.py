"""`policy init`: a first policy, and the offer of the project's own tasks."""

from ace_hitl.model.rules import PRESETS, STARTING_PRESETS, PolicyChange, names, rule_from
from ace_hitl.model.values import Action
from ace_hitl.policy import editing, files
from ace_hitl.policy.audit import record
from ace_hitl.policy.document import Document
from ace_hitl.policy.judge.actions import judge
from ace_hitl.policy.judge.places import SeenPlace
from ace_hitl.policy.project_tasks import tasks_in
from ace_hitl.workspace.verbs import verb
from ace_hitl.workspace.workspace import Workspace

_MOST_OFFERS = 15
_PRESETS = "".join(f"  - {name:<5}  # {PRESETS[name]}\n" for name in STARTING_PRESETS)
_CREDENTIALS = """\
    deny: ["**/.env", "**/.env.local", "**/.env.*.local", "**/.env.prod", "**/.env.production",
           "**/.env.staging", ~/.ssh, ~/.aws, ~/.gnupg, ~/.kube, ~/.netrc, ~/.npmrc, ~/.pypirc,
           ~/.git-credentials, ~/.config/gh, ~/.config/gcloud, ~/.docker/config.json]
"""
FIRST_POLICY = f"""\
# What agents may do without asking. All else goes to a person, unless it is denied.
# Add a rule: ace-hitl policy allow "make test"    Try a line: ace-hitl policy check LINE
presets:
{_PRESETS}\
paths:  # The usual credential files
  read:
{_CREDENTIALS}\
  write:
{_CREDENTIALS}\
"""


def start(workspace: Workspace, *, user: bool) -> PolicyChange:
    if not workspace.has_own_files:
        _require_person(workspace, user=user)  # A server cannot see its client's variables.
    change = _started(workspace, user)
    return change if user else change._replace(offers=task_offers(workspace))


def _require_person(workspace: Workspace, *, user: bool) -> None:
    command = f"ace-hitl policy init{' --user' * user}"
    files.require_person(workspace, "start a policy that counts at once", command)


@verb("policy.init", "admin", writes=True)
def _started(workspace: Workspace, user: bool) -> PolicyChange:
    folder = editing.folder_to_change(workspace, workspace.checkout, user=user)
    needs_trust = editing.needs_trust(workspace, folder)
    if not needs_trust:
        _require_person(workspace, user=user)

    def write(old: str | None, path: str) -> tuple[str | None, PolicyChange]:
        if old is None or not old.strip():
            return FIRST_POLICY, PolicyChange(path, tuple(Document(FIRST_POLICY, path).rules))
        there = Document(old.removeprefix("\ufeff"), path)
        return old, PolicyChange(path, (), tuple(there.rules), cautions=tuple(there.faults))

    change = editing.rewrite(workspace, folder, write)
    if change.added:
        take_effect(workspace, change.file, needs_trust=needs_trust)
    return change


def take_effect(workspace: Workspace, path: str, *, needs_trust: bool) -> None:
    """Of the first policy, once it is written."""
    presets = [rule_from(f"preset:{name}")._replace(file=path) for name in STARTING_PRESETS]
    if needs_trust:
        files.trust_own(workspace, workspace.checkout, presets, None)
    # The user's own may be started from any folder, which should not get a store for that.
    if workspace.checkout.common or needs_trust or not workspace.home.has_files:
        record(workspace, "saved", rule=names(presets), file=path)


def task_offers(workspace: Workspace) -> tuple[str, ...]:
    """Just what would be offered if an agent ran them."""
    if files.is_agent(workspace):
        return ()
    policy, place = files.load(workspace), SeenPlace(workspace.home)
    verdicts = (judge(policy, place, Action(line, cwd=place.top)) for line in tasks_in(place.top))
    offers = dict.fromkeys(text for verdict in verdicts for text in verdict.offers)
    return tuple(text for text in offers if rule_from(text).kind == "command")[:_MOST_OFFERS]
