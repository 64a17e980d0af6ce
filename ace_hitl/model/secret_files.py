"""Tells by its name that a file holds credentials."""

_SECRET_NAMES = (".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd", ".envrc")
_SECRET_STEMS = ("credentials", ".git-credentials", "secrets", ".secrets", "secret", "kubeconfig")
_DATA = ("", "json", "yml", "yaml", "toml", "ini", "txt", "properties")
SECRET_ENDINGS = (".env", ".pem", ".key", ".p12", ".pfx", ".jks", ".tfvars", ".dev.vars")
_SAMPLES = (".example", ".sample", ".template", ".dist", ".pub")
SSH_KEYS = ("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519")


def is_secret_file(path: str) -> bool:
    name = path.rpartition("/")[2].lower()
    stem, _, ending = name[1:].partition(".")
    return not name.endswith(_SAMPLES) and (
        name in _SECRET_NAMES
        or name.endswith(SECRET_ENDINGS)
        or name.startswith((".env.", ".env-", ".env_", *SSH_KEYS))
        or (name[:1] + stem in _SECRET_STEMS and ending in _DATA)
    )
