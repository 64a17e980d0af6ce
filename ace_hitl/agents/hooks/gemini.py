"""Whether Gemini CLI would really show its prompt, if a hook answered `ask`.

Its JSON does not say. With no terminal it would wait for ever, and some calls it would just run.
Each hook imports this, so nothing at the top may import `typing` or `Hitl`.
"""

import os
import re
from contextlib import suppress

from ace_hitl.agents.hooks.call import Call

# Not an MCP tool, whose server may be trusted, or a skill, which may be built in. Nor plan mode's
# tools, which heed only Gemini's own policy.
_PROMPTED = ("run_shell_command", "write_file", "replace", "web_fetch")
_HEADLESS_OPTION = r"-[a-z]*p[a-z]*(=.*)?|--prompt(=.*)?|--(experimental-)?acp"
_OUR_SKILLS = ("as-hitl", "as-hitl-threads")


def would_prompt(call: Call) -> bool:
    # It shows no prompt for a command that starts another Gemini CLI.
    starts_itself = re.search(r"(?i)\bgemini", str(call.argument("command")))
    return call.text("tool_name") in _PROMPTED and not starts_itself and _is_on_terminal()


def opens_our_skill(call: Call) -> bool:
    """That is how an agent learns to ask, so it is no more a question than our tools are."""
    return call.text("tool_name") == "activate_skill" and call.argument("name") in _OUR_SKILLS


def _is_on_terminal() -> bool:
    """Only Linux shows another process's files. Elsewhere the answer is no."""
    from ace_hitl.api.agents import host_process_id

    if "true" in (os.environ.get("CI"), os.environ.get("GITHUB_ACTIONS")):
        return False
    with suppress(OSError):
        process = f"/proc/{host_process_id()}"
        files = [os.readlink(f"{process}/fd/{number}") for number in (0, 1)]
        with open(f"{process}/cmdline", "rb") as file:
            words = os.fsdecode(file.read()).split("\0")
        is_headless = any(re.fullmatch(_HEADLESS_OPTION, word, re.DOTALL) for word in words)
        return not is_headless and all(name.startswith(("/dev/pts/", "/dev/tty")) for name in files)
    return False
