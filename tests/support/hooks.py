"""Plays a host: runs `ace-hitl hook` with the JSON that the real ones were seen to send."""

import json

from ace_hitl import Hitl

from support.commands import eventually

# On a busy machine a hook would run out of time, and rightly say nothing.
LONG_HOOK_DEADLINE = {"ACE_HITL_HOOK_SLACK": "30"}
GEMINI = {
    "UserPromptSubmit": "BeforeAgent",
    "PostToolUse": "AfterTool",
    "Stop": "AfterAgent",
    "PermissionRequest": "BeforeTool",
}


def decision(output):
    """`allow`, `deny`, `ask` or None, and what came with it, in any host's spelling."""
    if not output or "decision" in output:
        return (output or {}).get("decision"), (output or {}).get("reason")
    said = output["hookSpecificOutput"]
    if "decision" in said:
        return said["decision"]["behavior"], said["decision"].get("message")
    return said["permissionDecision"], said["permissionDecisionReason"]


class Host:
    def __init__(self, tree, name="claude", session="s-1"):
        self.tree, self.name, self.session = tree, name, session
        self.log = tree.path.parent / f"{session}.log"
        self.env = LONG_HOOK_DEADLINE | {"ACE_HITL_HOOK_LOG": str(self.log)}
        self.hitl = Hitl(tree.path, session=session)

    def stdin(self, event, **fields):
        event = GEMINI.get(event, event) if self.name == "gemini" else event
        common = {"session_id": self.session, "cwd": str(self.tree.path), "hook_event_name": event}
        return json.dumps(common | fields).encode()

    def start(self, event, *options, env=None, **fields):
        running = self.tree.start("hook", self.name, *options, env=self.env | (env or {}))
        running.process.stdin.write(self.stdin(event, **fields))
        running.process.stdin.close()
        running.process.stdin = None
        return running

    def output(self, running):
        """The JSON of a hook that met no fault, or None for its silence."""
        done = running.finish()
        assert not self.log.exists(), self.log.read_text()
        assert done.err == ""
        return done.json if done.out else None

    def __call__(self, event, *options, **fields):
        return self.output(self.start(event, *options, **fields))

    def context(self, event="UserPromptSubmit", **fields):
        said = self(event, **fields)
        return said and said["hookSpecificOutput"]["additionalContext"]

    def stop(self, said="Done.", **fields):
        name = "prompt_response" if self.name == "gemini" else "last_assistant_message"
        return self("Stop", **{name: said}, **fields)

    def ask(self, question="Go ahead?", **how):
        return self.hitl.ask(question, provider="local", **how)

    def prompts(self, tool, given, *options, event="PermissionRequest", count=1, **fields):
        """Returns the hook and its events, once it waits."""
        hook = self.start(
            event, "--approvals", *options, tool_name=tool, tool_input=given, **fields
        )

        def waited_for():
            events = self.hitl.pending()
            return len(events) == count and all(event.waiting for event in events) and events

        return hook, *eventually(waited_for)
