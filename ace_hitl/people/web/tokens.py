"""The server's token, and the cookie that stands for it in a browser."""

import hmac
import re
import time

COOKIE_LIFE_S = 30 * 24 * 3600


class Token:
    def __init__(self, text: str):
        self.text = text

    def matches(self, given: str) -> bool:
        # Digests, so that not even its length shows in the time taken.
        return hmac.compare_digest(self._signed(given.strip()), self._signed(self.text))

    def cookie(self) -> str:
        return self._cookie_until(int(time.time()) + COOKIE_LIFE_S)

    def issued(self, cookie: str) -> bool:
        if not (parts := re.fullmatch(r"([0-9]{1,12})\.[0-9a-f]{64}", cookie)):
            return False
        ends = int(parts[1])
        return hmac.compare_digest(cookie, self._cookie_until(ends)) and time.time() < ends

    def _cookie_until(self, ends: int) -> str:
        return f"{ends}.{self._signed(f'cookie {ends}')}"

    def _signed(self, text: str) -> str:
        return hmac.digest(self.text.encode(), text.encode(errors="replace"), "sha256").hex()
