"""The two tokens, and the client of Slack's Web API. No error shows a token."""

import os
import re
from typing import NamedTuple
from urllib.request import proxy_bypass

from slack_sdk import WebClient
from slack_sdk.http_retry.builtin_handlers import RateLimitErrorRetryHandler

from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.plain_http import is_exposed

_RATE_LIMIT_RETRIES = 5


class Token(NamedTuple):
    variable: str
    prefix: str
    source: str

    def read(self) -> str:
        value = os.environ.get(self.variable, "").strip()
        if not value:
            raise self._refusal("is not set", "missing_token")
        if not value.startswith(self.prefix):
            other = APP_TOKEN if self == BOT_TOKEN else BOT_TOKEN
            swapped = f"holds what belongs in {other.variable}"
            wrong = f"does not begin with {self.prefix}"
            raise self._refusal(swapped if value.startswith(other.prefix) else wrong)
        if not re.fullmatch(r"[!-~]+", value):
            raise self._refusal("has a space or a character that no token has")
        return value

    @property
    def way_out(self) -> str:
        return f"Set it to {self.source}."

    def _refusal(self, fault: str, code: str = "invalid_token") -> InvalidInputError:
        return InvalidInputError(f"{self.variable} {fault}. {self.way_out}", code=code)


BOT_TOKEN = Token(
    "SLACK_BOT_TOKEN", "xoxb-", "the Bot User OAuth Token, under the app's OAuth & Permissions"
)
APP_TOKEN = Token(
    "SLACK_APP_TOKEN",
    "xapp-",
    "an App-Level Token with the scope connections:write, under the app's Basic Information",
)


def tokens() -> tuple[str, str]:
    """The bot's and the app's. One error names what is wrong with both."""
    found, faults = [], []
    for token in (BOT_TOKEN, APP_TOKEN):
        try:
            found.append(token.read())
        except InvalidInputError as fault:
            faults.append(fault)
    if faults:
        raise InvalidInputError(" ".join(map(str, faults)), code=faults[0].code)
    return found[0], found[1]


def api_url() -> str:
    url = os.environ.get("SLACK_API_URL", "").strip() or WebClient.BASE_URL
    if not re.fullmatch(r"https?://[\w.:@\[\]-]+(/[!-~]*)?", url, re.ASCII):
        raise InvalidInputError(
            "SLACK_API_URL must be the Web API's address, such as https://slack-gov.com/api/. "
            "Unset it for Slack's own.",
            code="invalid_settings",
        )
    return url


def web_client(token: str) -> WebClient:
    """It waits out a 429. Unlike the SDK's default, it does not repeat a call whose connection
    broke: Slack may have acted on it, and a message would be posted twice."""
    patient = RateLimitErrorRetryHandler(max_retry_count=_RATE_LIMIT_RETRIES)
    client = WebClient(token, base_url=(url := api_url()), retry_handlers=[patient])
    if is_exposed(url) or (is_exposed(url, client.proxy) and not proxy_bypass(url.split("/")[2])):
        raise InvalidInputError(
            "SLACK_API_URL is plain HTTP to another host, or through a proxy on one, which shows "
            "the token to the network. Use https://.",
            code="plain_http",
        )
    return client
