"""The fixed names in a store. This imports nothing, as a hook must find them at no cost."""

DEFAULT_ROOT = ".ace-local/hitl"
STATE, MAIL, LAST_POST, SESSIONS = ".state", ".mail", ".last", ".sessions"
REMOTE, FLAGS, KEYS, POINTERS, UNSAVED = ".remote", ".duty", ".keys", ".stores", ".unsaved"
MARK = "effect-started"
BACKUP_STAMP = f"{STATE}/.backup"

# Among the names of unsaved parts: all of a store, the start of a deleted event's, and the sign of
# a writer that cannot reach the backup.
EVERYTHING, REMOVED, CONFINED = "all", "!", "confined"
