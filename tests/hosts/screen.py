"""Runs a host's terminal interface: `screen.py AWAITED KEYS [AWAITED KEYS…] -- COMMAND…`.

Each time that the awaited text has been drawn, it types the keys. It prints all that was drawn.
"""

import fcntl
import os
import pty
import re
import select
import struct
import sys
import termios
import time

CONTROLS = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|[\]_].*?(\x07|\x1b\\))")


def main(*arguments):
    split = arguments.index("--")
    steps, command = arguments[:split], arguments[split + 1 :]
    child, terminal = pty.fork()
    if child == 0:
        fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", 60, 200, 0, 0))
        os.execve(command[0], command, os.environ | {"TERM": "xterm-256color"})
    deadline, status = time.monotonic() + 90, 0
    for awaited, keys in zip(steps[::2], steps[1::2], strict=True):
        drawn = b""
        while awaited not in (text := CONTROLS.sub("", drawn.decode(errors="replace"))):
            if status := int(time.monotonic() > deadline):
                break
            if select.select([terminal], [], [], 1)[0]:
                drawn += os.read(terminal, 65536)
        sys.stdout.buffer.write(text.encode() + b"\f")
        os.write(terminal, keys.encode())
    os.kill(child, 9)
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
