"""Paths that no preset covers, and the outside folders for which a rule may be offered."""

import os
import re

from ace_hitl.model.secret_files import is_secret_file
from ace_hitl.policy.judge.places import Place, folded, within

_CREDENTIAL_FOLDERS = (".ssh", ".aws", ".gnupg", ".kube", ".azure", ".password-store")
_CREDENTIAL_NAMES = (
    *(".vault-token", ".dockercfg", ".credentials.json", "auth.json", "oauth_creds.json"),
    *(".sentryclirc", ".terraformrc", ".my.cnf", ".s3cfg", ".boto", "local.settings.json"),
)
_OF_DATA = r"\.(json|ya?ml|toml|ini|txt|properties)"
# Without an ending, a word such as `token` is more often a branch or a folder of sources.
_CREDENTIAL_PATHS = rf"""(?x)
    [/._-](api|private|deploy|access|secret|service.?account)[._-]?key{_OF_DATA}$
  | /(api|private|deploy)_key$ | /\.([\w-]*[_-])?(token|password|pass)$ | /\.\w+_history$
  | [/._-](credentials|secrets?|token|service.?account){_OF_DATA}$ | [/._-]password\.txt$
  | /\.?secrets/[^.]*({_OF_DATA})?$ | /client_secret[^/]*\.json$ | /\.docker/config\.json$
  | \.(tfstate(\.backup)?|tfvars\.json|p8|ppk|keystore)$ | /\.dev\.vars\.(?!example|sample)
  | /krb5cc_
"""
_CREDENTIAL_HINTS = (
    *("key", "token", "pass", "_history", "secret", "cred", "account", ".docker/", ".tf", ".p8"),
    *(".ppk", ".vars", "krb5"),
)
# Something else runs these later, unasked: git, a shell, an editor or a pipeline.
_RUN_LATER = (
    *(".husky", ".githooks", ".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml"),
    *("lefthook-local.yml", ".lefthook", ".envrc", ".vscode", ".idea", ".devcontainer", ".cursor"),
    *(".github/workflows", ".github/actions", ".gitlab-ci.yml", ".gitmodules"),
    *(".github/hooks", ".forgejo/workflows", ".gitea/workflows", ".circleci", ".buildkite"),
    *(".pre-commit-config.yml", "lefthook.yaml", "lefthook.toml", ".direnv", ".zed", ".nvim.lua"),
    *(".exrc", ".dir-locals.el", ".windsurf", ".opencode", "opencode.json", "opencode.jsonc"),
    *(".aider.conf.yml", ".claude.json", ".jj"),
)
# Hidden folders mostly hold settings, and so tokens. These hold packages and agents' own notes.
_HIDDEN_SOURCES = (
    *(".cargo/registry", ".cargo/git", ".rustup", ".m2/repository", ".gradle/caches", ".pyenv"),
    *(".nvm/versions", ".rbenv/versions", ".asdf/installs", ".local/share/mise/installs"),
    *(".local/share/uv/python", ".local/lib", ".cache/uv", ".bun/install", ".nix-profile"),
    *(".claude/projects", ".claude/plans", ".claude/skills", ".claude/plugins/cache"),
    *(".codex/sessions", ".gemini/tmp", ".cargo/bin"),
)
_SYSTEM_SOURCES = (
    *("/usr/include", "/usr/lib", "/usr/share", "/usr/bin", "/usr/local/bin", "/usr/local/go"),
    *("/usr/local/include", "/usr/local/lib", "/usr/local/share", "/nix/store"),
    *(f"/opt/homebrew/{name}" for name in ("Cellar", "bin", "include", "lib", "opt", "share")),
)
_NOT_OF_PROJECTS = (
    r"(?i)/(etc|proc|sys|dev|run|var|private|root|home|users|usr|boot|library|inet.?)/"
)


def is_credential(path: str) -> bool:
    path = f"/{folded(path)}"
    *folders, name = path.split("/")
    # The hints spare most commands the compiling.
    if any(hint in path for hint in _CREDENTIAL_HINTS) and re.search(_CREDENTIAL_PATHS, path):
        return True
    return (
        is_secret_file(name)
        or name in _CREDENTIAL_NAMES
        or any(folder in _CREDENTIAL_FOLDERS for folder in (*folders, name))
    )


def has_token_in_git_settings(path: str) -> bool:
    """A remote's address may have one. In a linked worktree, `.git` only leads to the settings."""
    from ace_hitl.policy.judge.contents import git_settings

    settings = git_settings(os.path.dirname(os.path.dirname(path)))
    token = r"(?i)://[^/\s]*:[^/\s]*@|https?://[\w-]{20,}@|\.(extraheader|\w*(token|password))\n"
    return any(re.search(token, setting) for setting in settings)


def holds_what_runs_later(path: str) -> bool:
    name = folded(os.path.basename(path))
    return any(other.startswith(f"{name}/") for other in _RUN_LATER)


def runs_later(path: str) -> bool:
    """A file named HEAD makes its folder a repository, whose settings git then obeys."""
    named = f"/{folded(path)}/"
    return named.endswith("/head/") or any(f"/{name}/" in named for name in _RUN_LATER)


def folder_to_offer(place: Place, path: str) -> str | None:
    """One that has the path in it, and is neither a worktree nor a home for everything."""
    sources = (*(f"{place.home}/{name}" for name in _HIDDEN_SOURCES), *_SYSTEM_SOURCES)
    folder = next((source for source in sources if within(path, source)), None)
    if not folder:
        folder = place.repository_of(path) or (
            path if place.is_folder(path) else os.path.dirname(path)
        )
        if not (within(path, folder) and _may_hold_a_project(place, folder)):
            return None
    if set(folder) & set("*?{}\\") or not folder.isprintable() or folder != folder.strip():
        return None
    if any(within(top, folder) or within(folder, top) for top in place.worktrees):
        return None
    return place.shortened(folder)


def _may_hold_a_project(place: Place, folder: str) -> bool:
    if within(place.home, folder) or {".config", "appdata"} & {*folded(folder).split("/")}:
        return False
    if not within(folder, place.home):
        if any(os.path.dirname(top) == os.path.dirname(folder) != "/" for top in place.worktrees):
            return not os.path.basename(folder).startswith(".")
        return folder.count("/") > 1 and not re.match(_NOT_OF_PROJECTS, folder)
    first, *rest = os.path.relpath(folder, place.home).split("/")
    is_settings = first.startswith(".") or first.lower() in ("library", "snap")
    return not is_settings and bool(rest or place.repository_of(folder))
