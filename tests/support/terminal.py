"""A command on a pseudo-terminal."""

import signal

import pexpect

from support.commands import eventually


class spawn(pexpect.spawn):  # noqa: N801
    def close(self, force=True):
        """pexpect gives a killed child 0.1 s to end, which is too little on a busy machine."""
        if self.isalive():
            self.kill(signal.SIGKILL)
            eventually(lambda: not self.isalive())
        self.ptyproc.delayafterclose = 0
        super().close(force)
