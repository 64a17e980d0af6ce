"""Drives the web inbox in a real Chromium, against a real server."""

import base64
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from support.commands import TIMEOUT_S, eventually
from support.server import Server

# The shell is what Playwright itself runs when headless, at half the cost.
_BROWSERS = ("chromium-headless-shell", "chromium", "google-chrome")
CHROMIUM = next(filter(None, map(shutil.which, _BROWSERS)), None)
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
STORED = "JSON.stringify([{...localStorage}, {...sessionStorage}, history.state])"
expect.set_options(timeout=TIMEOUT_S * 1000)

_NOTE_VIOLATIONS = (
    "addEventListener('securitypolicyviolation', (e) => console.error('CSP', e.violatedDirective))"
)
# Resolves once no key has been pressed for so long that the page takes typing to have ended.
_PAUSE = """() => new Promise((done) => {
    const look = () => performance.now() - (window.lastKeyAt ?? -1e9) > 520
        ? done() : setTimeout(look, 20);
    look();
})"""
_IS_READY = "import('/page/static/scripts/core/guard.js').then((guard) => guard.isReady())"
# A notice goes after a few seconds, which a slow machine could miss.
_NOTE_NOTICES = """window.notices = [];
new MutationObserver((changes) => changes
    .filter(({ target }) => target.id === "notice")
    .forEach(({ addedNodes }) => addedNodes.forEach((node) => notices.push(node.textContent)))
).observe(document, { childList: true, subtree: true })"""
_TAKE_NOTICE = """(words) => notices
    .splice(0, notices.findIndex((text) => text.includes(words)) + 1).length"""
_NOTE_KEYS = "addEventListener('keydown', () => (window.lastKeyAt = performance.now()), true)"


def settled(hitl, event):
    return eventually(lambda: not (now := hitl.show(event.id)).open and now)


@pytest.fixture(scope="module")
def browser():
    """For a module, since Playwright's event loop would be in the way of other tests' own."""
    with sync_playwright() as playwright:
        # Debian's launcher is a script that needs the usual programs.
        yield playwright.chromium.launch(executable_path=CHROMIUM, env={"PATH": "/usr/bin:/bin"})


@pytest.fixture
def web(browser, main):
    """Fails the test on any error in the page, and on any request that leaves the server."""
    main.configure("provider: local\n")
    with Server(main) as server:
        profiles = Profiles(browser, server)
        yield profiles
        for context in profiles.contexts:
            context.close()
        assert profiles.faults == []


class Profiles:
    def __init__(self, browser, server, sign_in=None):
        self._browser, self.server, self._sign_in = browser, server, sign_in
        self.contexts, self.faults = [], []

    def open(self, path="/", device=DESKTOP, **options):
        """In a new browser profile, which signs in."""
        context = self._browser.new_context(**device, **options)
        self.contexts.append(context)
        context.set_default_timeout(TIMEOUT_S * 1000)
        context.add_init_script(f"{_NOTE_VIOLATIONS};{_NOTE_KEYS};{_NOTE_NOTICES}")
        context.on("console", self._said)
        context.on("weberror", lambda error: self.faults.append(error.error.stack))
        context.on("dialog", lambda dialog: self.faults.append(dialog.message))
        context.on("request", self._requested)
        page = context.new_page()
        page.goto(f"{self._sign_in or self.server.sign_in}&next={path}")
        page.wait_for_url(lambda url: "/sign-in" not in url)
        return Inbox(page)

    def _said(self, message):
        # Chromium logs each refusal by the server, which some tests provoke.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.faults.append(message.text)

    def _requested(self, request):
        if not request.url.removeprefix("blob:").startswith(f"{self.server.url}/"):
            self.faults.append(request.url)


class Inbox:
    def __init__(self, page):
        self.page = page
        self.content, self.footer = page.locator("#content"), page.locator("#footer")
        self.title, self.rows = page.locator(".head h2"), page.locator("#rows .row")
        self.receipt = page.get_by_role("region", name="Receipt")

    def row(self, title):
        return self.rows.filter(has_text=title)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def field(self, label):
        return self.footer.get_by_role("textbox", name=label)

    def select(self, title):
        self.row(title).click()
        expect(self.title).to_have_text(title)

    def view(self, name):
        self.page.get_by_role("navigation").get_by_role("link", name=name).click()

    def expect_notice(self, words):
        """One that came after the last that was expected, even if it has gone again."""
        eventually(lambda: self.page.evaluate(_TAKE_NOTICE, words))

    def press(self, key, when=None):
        """As a person would: after a pause, and once the button `when` has come on."""
        if when:
            expect(self.button(when)).to_be_enabled()
        self.page.evaluate(_PAUSE)
        self.page.keyboard.press(key)

    def send(self, key=None, when=None):
        """Selects with `key`, and sends once the page takes an answer."""
        if key:
            self.press(key, when)
        self.outlast_hold()
        self.page.keyboard.press("Control+Enter")

    def outlast_hold(self):
        eventually(lambda: self.page.evaluate(_IS_READY))

    def scroll_of(self, selector):
        return self.page.locator(selector).evaluate("(element) => element.scrollTop")
