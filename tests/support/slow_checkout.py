"""Holds up the making of a worktree, and so a start in a new one, for as long as a test likes."""

from contextlib import contextmanager

from support.commands import script


@contextmanager
def slow_checkout(main):
    """Gives a test of whether git has begun one."""
    hook, begun = main.path / ".git/hooks/post-checkout", main.path / ".git/checking-out"
    hook.parent.mkdir(exist_ok=True)
    script(hook, f"touch {begun}; while [ -e {hook} ]; do sleep 0.02; done")
    try:
        yield begun.exists
    finally:
        hook.unlink()
