"""Where a token may go: over TLS, or to this machine, unless the user has allowed more."""

import ipaddress
from urllib.parse import urlsplit

from ace_hitl.model.errors import InvalidInputError

HOW_TO_ALLOW = (
    "If you trust that network, set allow_http: true in ~/.ace/hitl/config.yml, or "
    "ACE_HITL_ALLOW_HTTP=1."
)


def is_loopback(host: str | None) -> bool:
    """By its spelling alone, since what a name resolves to can change."""
    try:
        address = ipaddress.ip_address(str(host))
    except ValueError:
        return host == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def is_exposed(url: str, proxy: str | None = None) -> bool:
    """Whether what is sent there, through any `proxy`, crosses a network unencrypted."""
    hops = [url, *([proxy if "//" in proxy else f"//{proxy}"] if proxy else [])]
    try:
        is_plain = urlsplit(url).scheme == "http"
        return is_plain and not all(is_loopback(urlsplit(hop).hostname) for hop in hops)
    except ValueError:
        return True


def refusal(what: str, way_out: str) -> InvalidInputError:
    return InvalidInputError(
        f"{what} is plain HTTP to another host, which shows a token to the network. {way_out} "
        f"{HOW_TO_ALLOW}",
        code="plain_http",
    )
