"""The steps that need no person: waiting for the app to be ready, and the checks."""

import http.client
import ssl
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from urllib.parse import quote, urlsplit

from ace_hitl.drills.context import DrillContext
from ace_hitl.drills.hooks import TICK_S, run_program
from ace_hitl.drills.results import Ending, Result
from ace_hitl.drills.script import Check, Watch
from ace_hitl.drills.watches import Observation, Poller, describe
from ace_hitl.model.times import spell_duration

_REQUEST_LIMIT_S = 5


def await_readiness(context: DrillContext, ready: Watch | None) -> Result:
    """The script's own sign comes first, since the server that is pinned must be the final one."""
    options, met = context.options, []
    deadline = time.monotonic() + options.timeout_seconds
    waits: list[tuple[str, Watch | None, Poller]] = []
    if ready:
        poller = context.watcher.poller(ready, only_new=True)
        waits.append((describe(ready, options.url), ready, poller))
    if url := options.url:
        poller = Poller(lambda _: _request(url), context.watcher.interval)
        waits.append((f"an answer from {url}", None, poller))
    for awaited, watch, poller in waits:
        result = _await(partial(context.wait_result, watch, poller), poller, deadline)
        if not result:
            return _not_seen(Ending.TOO_SLOW, awaited, options.timeout_seconds, poller.latest)
        if result.ending.is_failure:
            return result
        met.append(awaited)
    if options.url and (warning := context.app.pin_server()):
        context.printer.say(warning)
    return Result(Ending.PASSED, f"Waited for {' and for '.join(met)}.")


def _request(url: str) -> Observation:
    """Straight to the host: a proxy's answer would say nothing about the app."""
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=_REQUEST_LIMIT_S)
    if parts.scheme == "https":
        # Development servers sign their own certificates, and only the status is read.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        connection = http.client.HTTPSConnection(
            parts.netloc, timeout=_REQUEST_LIMIT_S, context=context
        )
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    try:
        with closing(connection):
            connection.request("GET", quote(target, safe="%/?=&:@+,;"))
            status = connection.getresponse().status
    except (http.client.HTTPException, UnicodeError) as error:
        return Observation(error=f"no HTTP answer ({type(error).__name__})")
    return Observation(True) if status < 500 else Observation(error=f"the HTTP status is {status}")


def run_check(context: DrillContext, check: Check) -> Result:
    """A command runs once. Anything else has until the timeout to come true."""
    watch = check.watch

    def lost(thorough: bool) -> Result | None:
        result = context.app_lost(thorough=thorough)
        return None if context.app.has_finished else result

    def obstacle(thorough: bool = False) -> Result | None:
        return context.interruption() or lost(thorough)

    fields = {"selector": watch.selector, "file": watch.file, "expectText": watch.text}
    if watch.program:
        ran, output = run_program(
            watch.program, check.timeout_ms, lambda: bool(obstacle()), watch.text
        )
        if ran.ending.is_failure:
            context.printer.quote(output)
        return (obstacle(thorough=True) or ran)._replace(details={**fields, **ran.details})
    poller, seconds = context.watcher.poller(watch, only_new=False), check.timeout_ms / 1000
    awaited = describe(watch, context.options.url)
    passed = Result(Ending.PASSED, f"Found {awaited}.")
    result = _await(
        lambda: (obstacle(thorough=True) or passed) if poller.poll() else obstacle(),
        poller,
        time.monotonic() + seconds,
    ) or _not_seen(Ending.FAILED, awaited, seconds, poller.latest)
    seen = {"observedText": poller.latest.text, "observedError": poller.latest.error}
    return result._replace(details=fields | seen)


def _await(
    wait_result: Callable[[], Result | None], poller: Poller, deadline: float
) -> Result | None:
    with poller:
        while not (result := wait_result()) and time.monotonic() < deadline:
            time.sleep(TICK_S)
    return result


def _not_seen(ending: Ending, awaited: str, seconds: float, last: Observation) -> Result:
    why = f" At the last look: {last.error}" if last.error else ""
    return Result(ending, f"Waited {spell_duration(seconds)} in vain for {awaited}.{why}")
