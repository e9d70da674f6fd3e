"""A program in a pseudo-terminal."""

import asyncio
import contextlib
import fcntl
import os
import pty
import struct
import subprocess
import termios

from tests.rig.waiting import until


class Terminal:
    def __init__(self, command, world):
        self._near, far = pty.openpty()
        fcntl.ioctl(far, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 132, 0, 0))
        env = {
            "PATH": os.environ["PATH"],
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
            "DREW_CONFIG": str(world.config_file),
        }
        self.process = subprocess.Popen([command], cwd=world.folder, env=env, stdin=far, stdout=far, stderr=far)
        os.close(far)
        self._written = b""
        asyncio.get_running_loop().add_reader(self._near, self._read)

    def _read(self):
        with contextlib.suppress(OSError):
            self._written = (self._written + os.read(self._near, 2**16))[-(2**18) :]

    def press(self, keys):
        self._written = b""
        os.write(self._near, keys)

    async def shows(self, text):
        await until(lambda: text.encode() in self._written, f"{text} in the console")

    def close(self):
        asyncio.get_running_loop().remove_reader(self._near)
        self.process.kill()
        self.process.wait()
        os.close(self._near)
