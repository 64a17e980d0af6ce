"""Policy first, and then a person. What policy decides loads none of the code that asks."""

from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.values import Action
from ace_hitl.model.verdicts import Verdict
from ace_hitl.policy.deciding import client_verdict_on, decide, resolved_action
from ace_hitl.workspace.workspace import Workspace


def authorize(
    workspace: Workspace,
    action: Action,
    title: str | None,
    body: str | None,
    key: str | None,
    expires: float | None,
) -> Verdict:
    if action.targets:
        raise InvalidInputError("Only `propose` makes an action with targets.")
    action = resolved_action(workspace, action)
    verdict = decide(workspace, action)
    if verdict.decision != "ask":
        return verdict
    from ace_hitl.events.asking import Prompt, ask_permission

    prompt, own = Prompt(title, body, key, expires), client_verdict_on(workspace, action)
    return verdict._replace(event=ask_permission(workspace, action, prompt, {}, own))
