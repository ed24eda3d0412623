"""Runs a program on a terminal of its own."""

import os
import pty
import select
import signal

from harness import SANITIZED


class Screen:
    def __init__(self, *words, cwd, **env):
        self.seen = ""
        self.pid, self.descriptor = pty.fork()
        if self.pid == 0:
            try:
                os.chdir(cwd)
                words = list(map(str, words))
                os.execvpe(words[0], words, {**os.environ, **SANITIZED, "TERM": "xterm", **env})
            finally:
                os._exit(127)

    def __enter__(self):
        return self

    def __exit__(self, *problem):
        if self.pid:
            os.kill(self.pid, signal.SIGKILL)
            os.waitpid(self.pid, 0)
        os.close(self.descriptor)

    def type(self, keys):
        os.write(self.descriptor, keys.encode())

    def read(self):
        """False once the program has let go of the terminal."""
        assert select.select([self.descriptor], [], [], 120)[0], self.seen
        try:
            text = os.read(self.descriptor, 65536)
        except OSError:
            return False
        self.seen += text.decode(errors="replace")
        return bool(text)

    def wait_for(self, text):
        while text not in self.seen:
            assert self.read(), self.seen

    def exit_status(self):
        while self.read():
            pass
        status = os.waitpid(self.pid, 0)[1]
        self.pid = None
        return os.waitstatus_to_exitcode(status)
