"""The routes of signed links. They need no token, so they tell nothing of what an event says."""

from urllib.parse import quote

from fastapi import APIRouter, Request
from starlette.responses import RedirectResponse, Response

from ace_hitl.model.errors import HitlError
from ace_hitl.people.web.dependencies import Name
from ace_hitl.people.web.replies import refusal, result
from ace_hitl.server.http.service import Service

router = APIRouter(include_in_schema=False)
# ntfy's web app presses a button from its own origin, and reads the status.
_ANY_ORIGIN = {"Access-Control-Allow-Origin": "*", "Cross-Origin-Resource-Policy": "cross-origin"}


@router.post("/act/{link}")
def press(request: Request, link: Name) -> Response:
    service: Service = request.app.state.service
    try:
        event = service.press(link, request.client.host if request.client else "")
        response = result({"id": event.id, "outcome": event.outcome})
    except HitlError as error:
        error.event = None
        response = refusal(error, 410 if error.code == "expired_link" else None)
    response.headers.update(_ANY_ORIGIN)
    return response


@router.api_route("/act/{link}", methods=["GET", "HEAD"])
async def look(link: Name) -> Response:
    """Chat programs and mail scanners follow links by themselves."""
    return RedirectResponse(f"/e/{quote(link.partition('.')[0], safe='')}", 303)
