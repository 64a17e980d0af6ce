"""Holds the browser, in a process of its own that the drill can end however the page behaves.

It writes one line of JSON when it is ready, and one for each line that it reads. `text` is that of
the visible elements that the selector names, or null if there are none. `error` says why not.
"""

import json
import os
import shutil
import sys
import time
from collections.abc import Mapping
from urllib.parse import urlsplit

from playwright.sync_api import Browser, Error, Playwright, Response, sync_playwright

_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_MAC_CHROME = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
_LOAD_LIMIT_MS = 15_000
# A page that does not update itself must be loaded again; one that is slow to draw needs time.
_RELOAD_AFTER_S, _RELOAD_BLANK_AFTER_S = 2.0, 6.0
_TEXTS = (
    "found => found.map(e => e.matches('input, textarea') ? e.value : e.innerText ?? e.textContent)"
)


def main(url: str, headed: bool) -> None:
    with sync_playwright() as playwright:
        try:
            page = _Page(_launch(playwright, headed), url, headed)
        except Error as error:
            _reply({"error": _first_line(error)})
            return
        _reply({})
        for line in sys.stdin:
            _reply(page.read(**json.loads(line)))


def _reply(fields: Mapping[str, str | None]) -> None:
    print(json.dumps(fields), flush=True)


def _first_line(error: Error) -> str:
    return error.message.strip().partition("\n")[0]


def _launch(playwright: Playwright, headed: bool) -> Browser:
    path = os.environ.get("ACE_HITL_BROWSER")
    if path:
        path = shutil.which(path) or path
    elif not os.path.exists(playwright.chromium.executable_path):
        path = next(filter(None, map(shutil.which, (*_BROWSERS, _MAC_CHROME))), None)
    return playwright.chromium.launch(executable_path=path, headless=not headed)


class _Page:
    def __init__(self, browser: Browser, url: str, headed: bool):
        self._url, self._headed = url, headed
        local = urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")
        self._page = browser.new_page(ignore_https_errors=local, no_viewport=headed)
        self._page.on("response", self._note_status)
        if headed:
            # Without a listener, Playwright would dismiss the dialogs that are the person's.
            self._page.on("dialog", lambda _: None)
        self._status = 0
        self._reload_at: float | None = None
        self._loaded_at = 0.0

    def _note_status(self, response: Response) -> None:
        if response.request.is_navigation_request() and response.frame == self._page.main_frame:
            self._status = response.status

    def read(self, selector: str, fresh: bool) -> dict[str, str | None]:
        try:
            # A window belongs to the person, who may be typing in it.
            if self._reload_at is None or (
                not self._headed and (fresh or time.monotonic() >= self._reload_at)
            ):
                self._reload_at = None
                self._page.goto(self._url, wait_until="domcontentloaded", timeout=_LOAD_LIMIT_MS)
                self._loaded_at = time.monotonic()
                self._reload_at = self._loaded_at + _RELOAD_AFTER_S
            texts = self._page.locator(selector).locator("visible=true").evaluate_all(_TEXTS)
        except Error as error:
            return {"error": _first_line(error)}
        if self._status >= 400:
            return {"error": f"the page has the HTTP status {self._status}"}
        self._reload_at = self._loaded_at + (_RELOAD_AFTER_S if texts else _RELOAD_BLANK_AFTER_S)
        return {"text": "\n".join(texts) if texts else None}
