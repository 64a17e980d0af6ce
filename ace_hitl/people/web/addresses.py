"""The names that the server goes by. Any other is someone else's, pointed at our address."""

from urllib.parse import urlsplit

from ace_hitl.model.errors import InvalidInputError

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_WILDCARDS = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_DEFAULT_PORTS = {"http": 80, "https": 443}
_VIEWS = ("/sessions", "/threads", "/reports", "/history")
PAGES = (
    *("/", "/next-session", "/new-session", *_VIEWS),
    *(f"{view}/{{id}}" for view in ("/e", *_VIEWS)),
)
STATIC = "/page/static/"


def is_of_the_page(path: str) -> bool:
    """Whether it gives only the page's own files, which are the same for everyone."""
    view, _, name = path.rpartition("/")
    return path.startswith(STATIC) or path in PAGES or bool(name and f"{view}/{{id}}" in PAGES)


class Addresses:
    def __init__(self, host: str, port: int, public_url: str | None):
        self.port, name = port, _WILDCARDS.get(host, host.lower())
        self.url = f"http://{_spelled(name, port)}"
        places = [("http", each, port) for each in (*_LOOPBACK, name)]
        places += [_place_of(public_url)] if public_url else []
        self._hosts = {spelling for place in places for spelling in _hosts_of(*place)}
        self._origins = {f"{place[0]}://{host}" for place in places for host in _hosts_of(*place)}

    def has_host(self, host: str, reached_at: str) -> bool:
        """`reached_at` is this connection's own address, of which a wildcard has several."""
        return host.lower() in self._hosts or host in _hosts_of("http", reached_at, self.port)

    def has_origin(self, origin: str, reached_at: str) -> bool:
        own = (f"http://{host}" for host in _hosts_of("http", reached_at, self.port))
        return origin.lower() in self._origins or origin in own


def _spelled(name: str, port: int | None) -> str:
    return (f"[{name}]" if ":" in name else name) + (f":{port}" if port else "")


def _hosts_of(scheme: str, name: str, port: int) -> list[str]:
    return [_spelled(name, port), *([_spelled(name, None)] * (port == _DEFAULT_PORTS[scheme]))]


def _place_of(url: str) -> tuple[str, str, int]:
    try:
        parts = urlsplit(url)
        name = (parts.hostname or "").encode("idna").decode()
        if name and parts.scheme in _DEFAULT_PORTS and not parts.path.strip("/"):
            return parts.scheme, name, parts.port or _DEFAULT_PORTS[parts.scheme]
    except ValueError:
        pass
    raise InvalidInputError(
        "public_url must be an address with no path, such as https://desk.example.net",
        code="invalid_settings",
    )
