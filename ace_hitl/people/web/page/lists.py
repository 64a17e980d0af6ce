"""The page's lists that the stream does not carry whole."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from ace_hitl.model.folders import ALL
from ace_hitl.people.live.watcher import REPORTS_PAGE, ReportsWanted, listed_reports
from ace_hitl.people.web.door import HitlDep
from ace_hitl.people.web.replies import result
from ace_hitl.people.web.routes.fields import Level, Recent

router = APIRouter(include_in_schema=False)

Limit = Annotated[int, Query(ge=1, le=10**9)]


@router.get("/page/history")
def history(hitl: HitlDep, limit: Limit = 50, q: str = "", recent: Recent = None) -> Response:
    """What was settled last comes first."""
    hitl.cap_settled(recent)
    found = [row for row in hitl.summaries(folder=ALL, scope="all", search=q) if not row.open]
    rows = sorted(found, key=lambda row: row.dated_at)[::-1]
    return result({"rows": rows[:limit], "total": len(rows), "cut": bool(hitl.cut_at)})


@router.get("/page/reports")
def reports(hitl: HitlDep, limit: Limit = REPORTS_PAGE, level: Level | None = None) -> Response:
    """The stream is shared, so it cannot say what one person has read."""
    return result(listed_reports(hitl, "all", ReportsWanted(limit, level)))
