"""What a store shows through the API, and whether a later version still shows it."""

import json
from functools import reduce

from ace_hitl import HitlError
from ace_hitl.model.wire import spelled

from .packing import PLACE, moved


def shown(hitl, call, *arguments, **named):
    try:
        return json.loads(spelled(reduce(getattr, call.split("."), hitl)(*arguments, **named)))
    except HitlError as error:
        return {"error": error.code}


def differences(then, now, where=""):
    """Where `now` lacks something of `then`, or has another value. It may have new keys."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key, value in then.items():
            yield from differences(value, now.get(key, "<missing>"), f"{where}.{key}")
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for number, pair in enumerate(zip(then, now, strict=True)):
            yield from differences(*pair, f"{where}[{number}]")
    elif then != now or isinstance(then, bool) != isinstance(now, bool):
        yield f"{where}: was {then!r:.300}, is {now!r:.300}"


class Shown:
    """What the release showed of a store that now lies under `place`. Events go by their titles."""

    def __init__(self, name, place):
        self._place = str(place)
        self._views = [json.loads(line) for line in self._neutral(moved(name, place)).splitlines()]
        self.events = {now["title"]: now for call, _, now in self._views if call == "show"}
        self.ids = {title: event["id"] for title, event in self.events.items()}

    def _neutral(self, text):
        return text.replace(self._place, PLACE)

    def _lost(self, then, now, where):
        return differences(then, json.loads(self._neutral(json.dumps(now))), where)

    def lost_from_views(self, hitl):
        return [
            fault
            for call, arguments, then in self._views
            for fault in self._lost(then, shown(hitl, call, *arguments), f"{call}{arguments}")
        ]

    def lost_from_listing(self, hitl):
        listed = {event["title"]: event for event in shown(hitl, "list", folder="all")}
        return [*self._lost(self.events, listed, "list")]
