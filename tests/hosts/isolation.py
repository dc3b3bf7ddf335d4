"""Runs an agent host in its own network and process namespaces.

All that it can reach are the loopback ports that the test names: they are opened inside, handed
out over a socket, and relayed to the test's servers. Whatever the host leaves running dies with it.
"""

import contextlib
import os
import select
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

PATIENCE = 240


def run(command, *, ports, env, cwd):
    ours, theirs = socket.socketpair()
    as_root = [] if os.getuid() == 0 else ["--map-root-user"]
    unshare = ["unshare", *as_root, "--net", "--pid", "--kill-child", "--mount-proc"]
    inside = [sys.executable, "-I", __file__, str(theirs.fileno()), ",".join(map(str, ports))]
    with ours, theirs:
        process = subprocess.Popen(
            [*unshare, *inside, *map(str, command)],
            env=env,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            pass_fds=[theirs.fileno()],
        )
        theirs.close()
        listeners = [socket.socket(fileno=fd) for fd in socket.recv_fds(ours, 1, len(ports))[1]]
    relay = threading.Thread(target=_accept, args=[listeners, process], daemon=True)
    relay.start()
    try:
        output, errors = process.communicate(timeout=PATIENCE)
    finally:
        process.kill()
        process.wait()
        relay.join()
    return subprocess.CompletedProcess(command, process.returncode, output, errors)


def _accept(listeners, process):
    while process.returncode is None:
        for listener in select.select(listeners, [], [], 0.1)[0]:
            ends = [listener.accept()[0], listener.getsockname()]
            threading.Thread(target=relay, args=ends, daemon=True).start()
    for listener in listeners:
        listener.close()


def relay(inner, address):
    with inner, contextlib.suppress(OSError), socket.create_connection(address) as outer:
        while True:
            for source in select.select([inner, outer], [], [])[0]:
                if not (data := source.recv(65536)):
                    return
                (outer if source is inner else inner).sendall(data)


def _inside(descriptor, ports, *command):
    path = os.pathsep.join([os.defpath, "/usr/sbin", "/sbin"])
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True, env={"PATH": path})
    listeners = [socket.create_server(("127.0.0.1", int(port))) for port in ports.split(",")]
    with socket.socket(fileno=int(descriptor)) as outside:
        socket.send_fds(outside, [b"."], [listener.fileno() for listener in listeners])
    status = subprocess.run(command).returncode
    deadline = time.monotonic() + 60
    while _a_drainer_runs() and time.monotonic() < deadline:
        time.sleep(0.05)
    return status


def _a_drainer_runs():
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if b"\0background\0drain" in path.read_bytes():
                return True
    return False


if __name__ == "__main__":
    sys.exit(_inside(*sys.argv[1:]))
