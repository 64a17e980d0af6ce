"""Encrypts secrets with a key that the database does not hold."""

import hmac
import os

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from ace_hitl.model.errors import StorageError

_NONCE_BYTES = 12


class SecretKey:
    def __init__(self, text: str):
        self._master = text.encode()
        self._cipher = AESGCM(self.derived("secrets"))
        self.fingerprint = self.derived("fingerprint")[:8]

    def derived(self, purpose: str) -> bytes:
        return hmac.digest(self._master, purpose.encode(), "sha256")

    def encrypt(self, text: str, place: str) -> bytes:
        """It decrypts only for the same `place`, so it cannot be copied to another event."""
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, text.encode(), place.encode())

    def decrypt(self, encrypted: bytes, place: str) -> str:
        nonce, rest = encrypted[:_NONCE_BYTES], encrypted[_NONCE_BYTES:]
        try:
            return self._cipher.decrypt(nonce, rest, place.encode()).decode()
        except InvalidTag:
            raise StorageError(
                "The secret was encrypted with another key. Give every server the same "
                "ACE_HITL_SECRET_KEY.",
                code="wrong_secret_key",
            ) from None
