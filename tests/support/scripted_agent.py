"""An ACP agent with no model and no SDK. It obeys each line of a prompt that starts with `!`.

    !say TEXT                 says it, as one message in two chunks
    !send JSON                sends that update
    !run COMMAND              asks to run it, and says `OPTION: COMMAND`, or `cancelled: ...`
    !ask JSON                 the same with these `toolCall` and `options`; says the option alone
    !tool NAME JSON           calls a tool of the MCP server that it was handed; says the result
    !tool-until NAME JSON     the same, again and again while the result is `pending`
    !terminal                 asks for a terminal, and says the reply
    !work                     until it is cancelled
    !hold FILE                until that file exists, deaf to a cancel
    !crowd COUNT              asks permission for so many commands at once
    !close                    ends the turn, closes its stdout, and lives on
    !endless                  writes a line that never ends
    !hang                     for ever, deaf to a cancel, a SIGTERM and the end of its input
    !spawn                    leaves a daemon behind, and says `daemon PID`
    !noise                    writes 1 MB to stderr, and a line that is no JSON to stdout
    !end REASON | !fail TEXT  ends the turn with that stop reason, or with an error
    !exit STATUS              writes `dying` to stderr, and exits

A prompt with no such line is answered with `heard: PROMPT`. The first argument is a file that gets
its pid, folder and environment, and then each message that it receives. The second may be `mute`,
`dead`, `locked` or `future`, to spoil the handshake; any other is the name that it gives.
"""

import itertools
import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time

LOG, MODE = sys.argv[1], "".join(sys.argv[2:3])
ONCE = [
    {"optionId": "always", "name": "Always", "kind": "allow_always"},
    {"optionId": "allowed", "name": "Allow", "kind": "allow_once"},
    {"optionId": "rejected", "name": "Reject", "kind": "reject_once"},
]
numbers, replies, cancelled, writing = itertools.count(), {}, threading.Event(), threading.Lock()
state = {}


def log(value):
    with open(LOG, "a") as file:
        file.write(json.dumps(value | {"pid": os.getpid()}) + "\n")


def send(**message):
    with writing:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(**fields):
    send(method="session/update", params={"sessionId": "own-id", "update": fields})


def say(text):
    message = str(next(numbers))
    for chunk in (text[:3], text[3:]):
        content = {"type": "text", "text": chunk}
        update(sessionUpdate="agent_message_chunk", messageId=message, content=content)


def ask(**params):
    number = next(numbers)
    replies[number] = queue.Queue()
    params = {"sessionId": "own-id", "options": ONCE} | params
    send(id=number, method="session/request_permission", params=params)
    return replies[number].get()["result"]["outcome"].get("optionId", "cancelled")


def terminal(_):
    replies[number := next(numbers)] = queue.Queue()
    send(id=number, method="terminal/create", params={"sessionId": "own-id", "command": "true"})
    say(json.dumps(replies[number].get()))


def mcp(method, params):
    server, number = state["server"], next(numbers)
    request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
    print(json.dumps(request), file=server.stdin, flush=True)
    return next(m for m in map(json.loads, server.stdout) if m.get("id") == number)["result"]


def tool(text):
    if "server" not in state:
        [spec] = state["servers"]
        state["server"] = server = subprocess.Popen(
            [spec["command"], *spec["args"]],
            env={each["name"]: each["value"] for each in spec["env"]},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        us = {"name": "scripted", "version": "1"}
        mcp("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": us})
        ready = {"jsonrpc": "2.0", "method": "notifications/initialized"}
        print(json.dumps(ready), file=server.stdin, flush=True)
    name, _, arguments = text.partition(" ")
    update(sessionUpdate="tool_call", toolCallId="m", title=name)
    result = mcp("tools/call", {"name": name, "arguments": json.loads(arguments or "{}")})
    return result.get("structuredContent") or result


def tool_until(text):
    while (result := tool(text)).get("status") == "pending":
        continue
    say(json.dumps(result))


def run(command):
    update(sessionUpdate="tool_call", toolCallId="c", title=command, kind="execute")
    option = ask(toolCall={"toolCallId": "c", "rawInput": {"command": command}})
    say(f"{option}: {command}")


def hang(_):
    state["deaf"] = True
    say("hanging")
    update(sessionUpdate="tool_call", toolCallId="h", title="Hanging")
    threading.Event().wait()


def hold(path):
    while not os.path.exists(path):
        time.sleep(0.01)
    say("let go")


def crowd(count):
    for number in range(int(count)):
        call = {"toolCallId": str(number), "title": f"Call {number}"}
        threading.Thread(target=ask, kwargs={"toolCall": call}, daemon=True).start()
    cancelled.wait()


def endless(_):
    while True:
        os.write(1, b"x" * 2**16)


def spawn(_):
    daemon = "import time; time.sleep(600)"
    starter = (
        "import subprocess as s, sys; "
        f"print(s.Popen([sys.executable, '-c', {daemon!r}], start_new_session=True, "
        "stdin=s.DEVNULL, stdout=s.DEVNULL, stderr=s.DEVNULL).pid)"
    )
    say(f"daemon {subprocess.check_output([sys.executable, '-c', starter], text=True).strip()}")


def noise(_):
    print("x" * 2**20, file=sys.stderr, flush=True)
    with writing:
        print("Loaded cached credentials.", flush=True)


def leave(status):
    print("dying", file=sys.stderr, flush=True)
    os._exit(int(status))


ORDERS = {
    "say": say,
    "send": lambda text: update(**json.loads(text)),
    "run": run,
    "ask": lambda text: say(ask(**json.loads(text))),
    "tool": lambda text: say(json.dumps(tool(text))),
    "tool-until": tool_until,
    "work": lambda _: cancelled.wait(),
    "hold": hold,
    "crowd": crowd,
    "endless": endless,
    "hang": hang,
    "terminal": terminal,
    "spawn": spawn,
    "noise": noise,
    "exit": leave,
}


def turn(number, prompt):
    orders = [line[1:].partition(" ") for line in prompt.split("\n") if line.startswith("!")]
    for name, _, text in orders or [("say", " ", f"heard: {prompt}")]:
        if name == "fail":
            return send(id=number, error={"code": -32603, "message": json.loads(f'"{text}"')})
        if name == "close":
            send(id=number, result={"stopReason": "end_turn"})
            return os.close(1)
        if name == "end":
            return send(id=number, result={"stopReason": text})
        if not cancelled.is_set():
            ORDERS[name](text)
    return send(id=number, result={"stopReason": "cancelled" if cancelled.is_set() else "end_turn"})


def take(message):
    method, number, params = map(message.get, ("method", "id", "params"))
    if method == "initialize":
        named = {"agentInfo": {"name": MODE or "scripted", "version": "1"}}
        send(id=number, result={"protocolVersion": 2 if MODE == "future" else 1, **named})
    elif method == "session/new" and MODE == "locked":
        send(id=number, error={"code": -32000, "message": "Authentication required"})
    elif method == "session/new":
        state["servers"] = params["mcpServers"]
        send(id=number, result={"sessionId": "own-id"})
    elif method == "session/prompt":
        cancelled.clear()
        prompt = "".join(block["text"] for block in params["prompt"])
        threading.Thread(target=turn, args=(number, prompt), daemon=True).start()
    elif method == "session/cancel":
        cancelled.set()
    elif number in replies:
        replies[number].put(message)


signal.signal(signal.SIGTERM, lambda *_: state.get("deaf") or os._exit(143))
log({"cwd": os.getcwd(), "environment": dict(os.environ)})
if MODE == "dead":
    leave(3)
for line in sys.stdin:
    log(message := json.loads(line))
    if MODE != "mute":
        take(message)
while state.get("deaf"):
    signal.pause()
