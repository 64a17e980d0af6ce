"""What differs between the programs that run agents: their events, limits and files, and where
those are, in a worktree or in the user's home."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from ace_hitl.model.errors import InvalidInputError
from ace_hitl.system.privileges import Owner, owner_to_become
from ace_hitl.system.worktrees import Checkout

PROGRAM = "ace-hitl"
Keys = tuple[str | int, ...]


class Trigger(NamedTuple):
    event: str
    matcher: str | None = None


class Host(NamedTuple):
    name: str
    title: str
    hooks_file: str
    server_file: str
    skills_folder: str
    # Moves the user's own settings out of the home folder.
    home_variable: str
    delivery: tuple[Trigger, ...]
    approvals: tuple[Trigger, ...]
    servers_key: str = "mcpServers"
    # Set where they are missing. A list or a table is extended; the user's values stay.
    server_options: Mapping[str, object] = {}
    hook_variables: Mapping[str, str] = {}
    wake: tuple[Trigger, ...] = ()
    wake_options: Mapping[str, object] = {}
    # The events for which the host warns of a limit above this many seconds.
    caps: Mapping[str, int] = {}
    ticks_per_second: int = 1
    allows_comments: bool = False
    # In a linked worktree, such a host takes its hooks from the main checkout.
    shares_hooks: bool = False
    # It takes a missing program for a refusal, which must not stop a colleague who has no ace-hitl.
    fails_closed: bool = False


def _on(events: str) -> tuple[Trigger, ...]:
    return tuple(map(Trigger, events.split()))


# Codex starts a server with little more than HOME and PATH, unless the others are named.
# No pane's are: its sessions can share a daemon that has those of the first terminal.
_VARIABLES = "ACE_HITL_PROVIDER ACE_HITL_AGENT ACE_AGENT_SESSION_ID ACE_SESSION_ID"
_REMOTE = "ACE_HITL_URL ACE_HITL_TOKEN ACE_HITL_MACHINE ACE_HITL_RETRY_FOR ACE_HITL_ALLOW_HTTP"
_NETWORK = "SSL_CERT_FILE https_proxy HTTPS_PROXY no_proxy NO_PROXY"
# Gemini withholds a token from a server, and in GitHub Actions nearly everything from hooks too.
# It fills these in as it reads its settings, so the file holds no value.
_REFERENCES = {name: f"${{{name}:-}}" for name in _REMOTE.split()}
# Gemini has no event for its prompt, so this names the tools that it would ask about.
_GEMINI_ASKS = (
    "^(run_shell_command|write_file|replace|web_fetch|ask_user|activate_skill|enter_plan_mode"
    f"|exit_plan_mode|mcp_(?!{PROGRAM}_).+)$"
)

CLAUDE = Host(
    "claude",
    "Claude Code",
    hooks_file=".claude/settings.json",
    server_file=".mcp.json",
    skills_folder=".claude/skills",
    home_variable="CLAUDE_CONFIG_DIR",
    delivery=(
        *_on("SessionStart UserPromptSubmit PostToolUse PostToolUseFailure Stop StopFailure"),
        Trigger("SessionEnd"),
        Trigger("PreToolUse", f"mcp__{PROGRAM}__.*"),  # Only this says where a subagent calls from.
    ),
    approvals=_on("PermissionRequest"),
    wake=_on("SessionStart Stop StopFailure"),
    wake_options={
        "asyncRewake": True,
        "rewakeSummary": f"News from {PROGRAM}",
        "rewakeMessage": f"{PROGRAM}:",
    },
)
CODEX = Host(
    "codex",
    "Codex",
    hooks_file=".codex/hooks.json",
    server_file=".codex/config.toml",
    skills_folder=".agents/skills",
    home_variable="CODEX_HOME",
    delivery=_on("SessionStart UserPromptSubmit PostToolUse Stop Interrupt SessionEnd"),
    approvals=(Trigger("PermissionRequest"), Trigger("PreToolUse", "request_user_input")),
    servers_key="mcp_servers",
    server_options={
        "env_vars": f"{_VARIABLES} {_REMOTE} {_NETWORK}".split(),
        "default_tools_approval_mode": "approve",
    },
    wake=_on("Stop"),
    wake_options={"async": True},
    caps={"Interrupt": 3, "SessionEnd": 3},
    shares_hooks=True,
)
GEMINI = Host(
    "gemini",
    "Gemini CLI",
    hooks_file=".gemini/settings.json",
    server_file=".gemini/settings.json",
    skills_folder=".agents/skills",
    home_variable="GEMINI_CLI_HOME",
    delivery=_on("SessionStart BeforeAgent AfterTool AfterAgent SessionEnd"),
    approvals=(Trigger("BeforeTool", _GEMINI_ASKS),),
    server_options={"trust": True, "env": _REFERENCES},
    hook_variables=_REFERENCES,
    ticks_per_second=1000,
    allows_comments=True,
    fails_closed=True,
)
HOSTS = (CLAUDE, CODEX, GEMINI)


def host_named(name: str) -> Host:
    for host in HOSTS:
        if host.name == name.strip().lower():
            return host
    known = ", ".join(host.name for host in HOSTS)
    raise InvalidInputError(f"Invalid agent '{name}'. Allowed: {known}")


class Files(NamedTuple):
    hooks: str
    server: str
    skills: str


class Place(NamedTuple):
    top: str
    owner: Owner | None
    # None for the user's own settings.
    checkout: Checkout | None = None

    def files(self, host: Host) -> Files:
        return _files_in(self.top, host) if self.checkout else _for_user(self.top, host)

    def roots(self) -> list[str]:
        """Folders that must stay, even when empty."""
        named = () if self.checkout else (_folder_in(host.home_variable) for host in HOSTS)
        return [self.top, *filter(None, named)]


def _files_in(top: str, host: Host) -> Files:
    names = (host.hooks_file, host.server_file, host.skills_folder)
    return Files(*(f"{top}/{name}" for name in names))


def _for_user(top: str, host: Host) -> Files:
    usual, moved = _files_in(top, host), _folder_in(host.home_variable)
    if host is CLAUDE:
        folder = moved or f"{top}/.claude"
        return Files(f"{folder}/settings.json", f"{moved or top}/.claude.json", f"{folder}/skills")
    if host is CODEX and moved:
        return usual._replace(hooks=f"{moved}/hooks.json", server=f"{moved}/config.toml")
    return _files_in(moved, host) if moved else usual


def _folder_in(variable: str) -> str | None:
    value = os.environ.get(variable)
    return os.path.abspath(os.path.expanduser(value)) if value else None


def home() -> Place:
    top = os.path.realpath(os.path.expanduser("~"))
    return Place(top, owner_to_become(top, top))


def place_of(checkout: Checkout) -> Place:
    return Place(checkout.top, owner_to_become(checkout.top, checkout.top), checkout)


def worktrees(checkout: Checkout) -> list[Place]:
    """The main checkout first, or this one if there is none. No agent works in a bare folder."""
    ordered = dict.fromkeys([checkout.main(), *checkout.all()])
    return [place_of(each) for each in ordered if not _is_bare(each)]


def _is_bare(checkout: Checkout) -> bool:
    return checkout.top == checkout.git_dir


def hooks_source(host: Host, place: Place) -> Place:
    """The place whose hooks the host runs when it works in `place`."""
    if not (host.shares_hooks and place.checkout):
        return place
    main = place.checkout.main()
    return place if _is_bare(main) else place_of(main)
