"""The rules that answer before a person is asked. Nothing here runs what it judges."""

from typing import Literal

from fastapi import APIRouter, Response
from pydantic import Field

from ace_hitl.model.rules import PolicyChange, RuleSet
from ace_hitl.model.values import Action
from ace_hitl.model.verdicts import Verdict
from ace_hitl.people.web.dependencies import HitlDep, Name
from ace_hitl.people.web.replies import result
from ace_hitl.people.web.shapes import Body, Seconds, gives

router = APIRouter(tags=["policy"])


class Intent(Body):
    """What the caller asks permission to do itself."""

    command: str | None = Field(default=None, examples=["make test"])
    tool: str | None = None
    reads: list[str] = Field(default=[])
    writes: list[str] = Field(default=[])
    risk: Literal["low", "high", "critical"] = "low"

    @property
    def action(self) -> Action:
        return Action(self.command, self.tool, tuple(self.reads), tuple(self.writes), self.risk)


class PermissionRequest(Intent):
    title: str | None = None
    body: str | None = None
    key: str | None = None
    expires: Seconds | None = None


class Offer(Body):
    offer: str | None


class NewRule(Body):
    prefix: str | None = Field(default=None, description="Allow all that starts with these words.")


@router.get("/policy", **gives(RuleSet))
def show_policy(hitl: HitlDep) -> Response:
    return result(hitl.policy.show())


@router.post("/policy/check", **gives(Verdict))
def check_policy(hitl: HitlDep, intent: Intent) -> Response:
    """This asks nobody. Only the `decision` `allow` permits it."""
    return result(hitl.policy.check(intent.action))


@router.post("/policy/authorize", **gives(Verdict))
def authorize(hitl: HitlDep, asked: PermissionRequest) -> Response:
    """Where the `decision` is `ask`, a person has been asked: wait for the `event`."""
    return result(hitl.authorize(asked.action, **asked.model_dump(exclude={*Intent.model_fields})))


@router.get("/events/{id}/rule", **gives(Offer))
def offer_rule(hitl: HitlDep, id: Name) -> Response:
    """The rule that would allow from now on what a person approved here, if there is one."""
    return result({"offer": hitl.policy.offer(id)})


@router.post("/events/{id}/rule", **gives(PolicyChange))
def save_rule(hitl: HitlDep, id: Name, rule: NewRule = NewRule()) -> Response:
    """Save that rule in the main checkout's policy."""
    return result(hitl.policy.save(id, prefix=rule.prefix))
