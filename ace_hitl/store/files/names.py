"""The fixed names in a store. This imports nothing, as a hook must find them at no cost."""

DEFAULT_ROOT = ".ace-local/hitl"
STATE, MAIL, LAST_POST, SESSIONS = ".state", ".mail", ".last", ".sessions"
REMOTE = ".remote"
