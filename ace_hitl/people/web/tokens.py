"""A token that the server itself holds."""

import hmac


class Token:
    def __init__(self, text: str):
        self.text = text

    def matches(self, given: str) -> bool:
        # Digests, so that not even its length shows in the time taken.
        return hmac.compare_digest(self._signed(given.strip()), self._signed(self.text))

    def _signed(self, text: str) -> str:
        return hmac.digest(self.text.encode(), text.encode(errors="replace"), "sha256").hex()
