"""The web inbox: its files, in `static`, and the routes that only it calls.

`sheets` says what the page shows of an event, with `prose`. All that changes anything goes through
/api/v1.
"""

from fastapi import APIRouter

from ace_hitl.people.web.page import lists, routes

router = APIRouter(routes=[*routes.router.routes, *lists.router.routes])
