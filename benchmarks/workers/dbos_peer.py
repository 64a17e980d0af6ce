"""DBOS doing our job on ./dbos.sqlite: a question is a workflow that blocks in `recv`.

`serve [POLL_SECONDS]` speaks as hitl_pair.py does. The other commands are one-shot.
With no Conductor key and OTLP off, DBOS opens no connection.
"""

import json
import os
import sys
import time
import uuid

from dbos import DBOS, DBOSClient, DBOSConfig

URL = "sqlite:///dbos.sqlite"


@DBOS.workflow()
def question(text: str) -> None:
    answer = DBOS.recv(timeout_seconds=3600)
    moment = time.monotonic()
    print(moment if answer == "north" else "wrong answer", flush=True)


def launch(poll: str | None = None) -> None:
    config: DBOSConfig = {
        "name": "bench",
        "system_database_url": URL,
        "enable_otlp": False,
        "log_level": "ERROR",
        # Under a shared id, each start would take over all the pending workflows.
        "executor_id": str(uuid.uuid4()),
    }
    if poll:
        config["notification_listener_polling_interval_sec"] = float(poll)
    DBOS(config=config)
    DBOS.launch()


def start() -> None:
    print(DBOS.start_workflow(question, "Which region?").workflow_id, flush=True)


def serve(poll: str | None = None) -> None:
    # The sender is a plain client, made late, when the waiter has created the database.
    launched, client = False, None
    for line in sys.stdin:
        if line.startswith("wait"):
            if not launched:
                launch(poll)
                launched = True
            start()
        else:
            client = client or DBOSClient(system_database_url=URL)
            workflow_id = line.split()[-1]
            moment = time.monotonic()
            client.send(workflow_id, "north")
            print(moment, flush=True)


def main(command: str, *args: str) -> None:
    if command == "serve":
        serve(*args)
    elif command == "start":
        launch()
        start()
    elif command == "send":
        DBOSClient(system_database_url=URL).send(args[0], "north")
        print("sent")
    elif command == "status":
        print(DBOSClient(system_database_url=URL).retrieve_workflow(args[0]).get_status().status)
    elif command == "list":
        found = DBOSClient(system_database_url=URL).list_workflows(load_output=False)
        print("\n".join(f"{one.status} {one.workflow_id} {one.input}" for one in found))
    else:
        found = DBOSClient(system_database_url=URL).list_workflows()
        print(json.dumps([vars(one) for one in found], default=str))


if __name__ == "__main__":
    main(*sys.argv[1:])
    sys.stdout.flush()
    # A normal exit would wait for the thread that is blocked in `recv`.
    os._exit(0)
