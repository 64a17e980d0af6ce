"""Policy files, and approvals to save rules from."""

from ace_hitl.model.values import Action

from support.commands import trust


def write_policy(folder, text, trusted=True):
    path = folder / ".ace/hitl/policy.yml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    if trusted:
        trust(folder)
    return path


def decisions(hitl, *actions):
    return [hitl.policy.check(action).decision for action in actions]


def asked(hitl, action):
    return hitl.authorize(Action(action) if isinstance(action, str) else action).event


def approved(hitl, action):
    return hitl.answer(asked(hitl, action).id, "approve").id
