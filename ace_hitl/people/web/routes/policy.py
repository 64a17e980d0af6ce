"""The rules that answer before a person is asked. Nothing here runs what it judges."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import Field

from ace_hitl.model.rules import PolicyChange, RuleSet
from ace_hitl.model.statistics import AskingDay, Decisions
from ace_hitl.model.values import Action, Reach
from ace_hitl.model.verdicts import AlwaysAllowed, Verdict
from ace_hitl.people.web.dependencies import HitlDep, Name
from ace_hitl.people.web.replies import result
from ace_hitl.people.web.shapes import Body, Seconds, gives

router = APIRouter(tags=["policy"])
_Days = Annotated[int, Query(ge=1, le=366)]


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


class AlwaysAllow(Body):
    rules: list[str] = Field(description="The `offers` of its `explanation`, as they were shown.")
    reach: Reach
    expect: str | None = Field(default=None, description="The digest that was shown.")
    note: str = ""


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


@router.post("/events/{id}/always-allow", **gives(AlwaysAllowed))
def approve_always(hitl: HitlDep, id: Name, asked: AlwaysAllow) -> Response:
    """Approve an action, and save the rules on offer. With a `failure`, only the approval holds."""
    return result(hitl.policy.approve_always(id, **asked.model_dump()))


@router.get("/policy/decisions", **gives(Decisions))
def list_decisions(
    hitl: HitlDep,
    days: _Days = 14,
    before: Annotated[datetime | None, Query(description="The last page's `next`.")] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    only_denied: bool = False,
) -> Response:
    """What policy allowed or denied, newest first."""
    found = hitl.policy.decisions(days=days, before=before, limit=limit, only_denied=only_denied)
    return result(found)


@router.get("/stats/asking", **gives(list[AskingDay]))
def asking_days(
    hitl: HitlDep,
    days: _Days = 14,
    utc_offset: Annotated[int, Query(gt=-1440, lt=1440, description="Minutes ahead of UTC.")] = 0,
) -> Response:
    """How many actions of each day policy allowed, denied, and left to a person."""
    return result(hitl.policy.asking_days(days=days, utc_offset=utc_offset))
