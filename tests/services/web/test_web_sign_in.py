"""A browser's sign-in, in a real Chromium: who else gets it, and how it ends."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from support.browser import PIXEL, Profiles, browser, expect, needs_chromium, settled, web  # noqa: F401
from support.server import Server

# ruff: noqa: F811
pytestmark = needs_chromium
KEY = "JSON.parse(localStorage.getItem('sign-in')).key"


@contextmanager
def dev_server(link):
    """On another port of the same address. Gives that, and the headers that it was sent."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            received.append(dict(self.headers))
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(f'<a href="{link}">Notification</a>'.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/", received
        server.shutdown()


def test_another_port_gets_nothing_and_the_page_stays_signed_in(web, main, hitl):
    (main.path / "plan.png").write_bytes(PIXEL)
    event = hitl.ask("Deploy?", confirm=True, attachments=[main.path / "plan.png"])
    inbox, server = web.open(), web.server
    page, at = inbox.page, f"/api/v1/events/{event.id}"
    expect(inbox.title).to_have_text("Deploy?")

    with dev_server(f"{server.url}/e/{event.id}") as (address, received):
        page.goto(address)
        assert page.evaluate("JSON.stringify([document.cookie, {...localStorage}])") == '["",{}]'
        page.get_by_role("link").click()
        expect(inbox.title).to_have_text("Deploy?")
    web.faults[:] = [fault for fault in web.faults if not fault.startswith(address)]
    assert page.evaluate(KEY) not in str(received)
    again = server.connect(headers={k: v for k, v in received[0].items() if k != "Host"})
    for path in (at, f"{at}/attachments/plan.png", "/api/v1/stream", "/page/about"):
        assert again.get(path).status_code == 401
    assert again.post(f"{at}/answer", json={"answer": "approve"}).status_code == 401

    page.reload()
    expect(page.locator(".file img")).to_have_js_property("naturalWidth", 1)
    with page.expect_download() as download:
        inbox.button("Download plan.png").click()
    assert download.value.path().read_bytes() == PIXEL
    assert download.value.suggested_filename == "plan.png"
    with page.context.expect_page() as opened:
        page.locator(".file img").click()
    expect(opened.value.locator("img")).to_have_js_property("naturalWidth", 1)
    opened.value.close()
    # Chromium's own viewer styles the picture inline.
    web.faults[:] = [fault for fault in web.faults if "style" not in fault]
    inbox.send("a", when="Approve")
    assert settled(hitl, event).answered_via == "web"


def test_the_form_takes_no_token_over_plain_http(browser, main):
    """As behind a proxy with no TLS. The browser's requests are all answered from here."""

    def form_of(server):
        def relay(route):
            got = server.anonymous.get(urlsplit(route.request.url).path)
            route.fulfill(status=got.status_code, headers=dict(got.headers), body=got.content)

        page = browser.new_page()
        page.route("**/*", relay)
        page.goto("http://desk.invalid/sign-in")
        return page

    with Server(main) as server, form_of(server) as page:
        expect(page.get_by_role("alert")).to_contain_text("plain HTTP")
        expect(page.get_by_label("Token")).to_have_count(0)
    with Server(main, env={"ACE_HITL_ALLOW_HTTP": "1"}) as server, form_of(server) as page:
        expect(page.get_by_label("Token")).to_be_visible()


def test_signing_out_ends_it_everywhere_or_says_that_it_has_not(browser, either_team):
    one = either_team.server
    other = either_team.add_server() if either_team.database else one
    token = either_team.token("on-call", "operator")
    event = either_team.machine("builder").hitl().ask("Deploy?", confirm=True)
    profiles = Profiles(browser, one, f"{one.url}/sign-in?token={token}")
    inbox, phone = profiles.open(), other.signed_in(token).headers
    page, tab = inbox.page, inbox.page.context.new_page()
    expect(inbox.title).to_have_text("Deploy?")
    tab.goto(one.url)
    expect(tab.locator(".head h2")).to_have_text("Deploy?")
    copy = {"Ace-Sign-In": page.evaluate(KEY)}

    inbox.button("on-call" if either_team.database else "Signed in").click()
    one.stop()
    inbox.button("Sign out").click()
    expect(page.get_by_role("dialog")).to_contain_text("You are still signed in")
    one.start()

    with other.anonymous.stream("GET", "/api/v1/stream", headers=copy) as stream:
        assert stream.status_code == 200
        inbox.button("Sign out").click()
        stream.read()  # To its end.
    for each in (page, tab):
        expect(each.get_by_text("You have signed out of this browser.")).to_be_visible()
    if one is other:
        one.restart()
    for server in (one, other):
        answer = f"/api/v1/events/{event.id}/answer"
        assert server.anonymous.post(answer, json={"answer": "y"}, headers=copy).status_code == 401
    assert one.anonymous.get("/page/about", headers=phone).status_code == 200

    # A link leads through the form to its event, also with a key that has ended.
    page.evaluate(
        "(key) => localStorage.setItem('sign-in', JSON.stringify({key}))", copy["Ace-Sign-In"]
    )
    page.goto(f"{one.url}/e/{event.id}")
    page.get_by_label("Token").fill(token)
    inbox.button("Sign in").click()
    expect(inbox.title).to_have_text("Deploy?")
    assert page.url == f"{one.url}/e/{event.id}"
    page.context.close()
    assert profiles.faults == []
