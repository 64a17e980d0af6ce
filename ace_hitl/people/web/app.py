"""Puts the routes together, with their OpenAPI document and their errors."""

from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from ace_hitl.model.errors import HitlError, InvalidInputError, NotFoundError
from ace_hitl.model.version import __version__
from ace_hitl.people.web import links, probes
from ace_hitl.people.web.page.routes import router as page_router
from ace_hitl.people.web.replies import refusal, result, unexpected
from ace_hitl.people.web.routes import events, overview, policy, sessions, threads
from ace_hitl.people.web.shapes import EVERYWHERE, Body, errors

API = "/api/v1"
_MOST_FAULTS = 5
_IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "The same request, sent again with the same key, changes nothing more.",
    "schema": {"type": "string"},
}


class Health(Body):
    ok: bool
    version: str


async def health() -> Response:
    """It needs no token."""
    return result({"ok": True, "version": __version__})


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
        for post in (each["post"] for each in document["paths"].values() if "post" in each):
            if _IDEMPOTENCY_KEY not in post.setdefault("parameters", []):
                post["parameters"].append(_IDEMPOTENCY_KEY)
        return document


def build() -> FastAPI:
    app = _App(
        title="ace-hitl",
        summary="How a coding agent asks a human, and how the human answers.",
        version=__version__,
        openapi_url=f"{API}/openapi.json",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(
            (HitlError, HTTPException, RequestValidationError, Exception), _refuse
        ),
    )
    app.add_api_route("/health", health, methods=["GET", "HEAD"], include_in_schema=False)
    opened: dict[str, Any] = {"responses": errors(403, 421), "openapi_extra": {"security": []}}
    app.get(f"{API}/health", response_model=Health, tags=["overview"], **opened)(health)
    api = APIRouter(responses=errors(*EVERYWHERE), dependencies=[Depends(_require_known_query)])
    for part in (events, sessions, threads, policy, overview):
        api.include_router(part.router)
    app.include_router(api, prefix=API)
    app.include_router(probes.router)
    app.include_router(links.router)
    app.include_router(page_router)
    return app


async def _require_known_query(request: Request) -> None:
    """A misspelt filter would otherwise list everything."""
    if request.scope["query_string"]:
        known = [field.alias for field in request.scope["route"].dependant.query_params]
        if unknown := [name for name in request.query_params if name not in known]:
            raise InvalidInputError(
                f"Unknown query parameter '{unknown[0]}'. Known: {', '.join(known) or 'none'}."
            )


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HitlError):
        return refusal(error)
    if isinstance(error, RequestValidationError):
        # Each fault's `input` is left out, since it may be a secret.
        faults = (
            f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:_MOST_FAULTS]
        )
        return refusal(InvalidInputError(f"Invalid request. {'; '.join(faults)}."))
    if not isinstance(error, HTTPException):
        return refusal(unexpected(error))
    if error.status_code == 404:
        return refusal(NotFoundError(f"No such route. They are listed in {API}/openapi.json"))
    code = "method_not_allowed" if error.status_code == 405 else None
    status = None if error.status_code == 400 else error.status_code
    response = refusal(InvalidInputError(f"{error.detail}.", code=code), status)
    response.headers.update(error.headers or {})
    return response
