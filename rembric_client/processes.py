"""Starts other programs. Importing `subprocess` would cost a hook more than running git does."""

from __future__ import annotations

import os
import sys
import time

from rembric_client import files

# Set for the distiller's program. Hooks do nothing where they see it, so no run starts another.
DISTILLING = "REMBRIC_DISTILLING"
_ENTRY = (
    "import sys; sys.path.append(sys.argv[1]); "
    "from rembric_client.cli import main; sys.exit(main(sys.argv[2:]))"
)


def client_command(*arguments: str, folder: str = "") -> list[str]:
    """Runs the copy of the client that is in the folder: by default, this one."""
    package = os.path.dirname(os.path.abspath(__file__))
    if not folder and os.path.basename(package) != __package__:  # A host's copy of the plugin.
        return [sys.executable, "-I", "-S", os.path.join(package, "__main__.py"), *arguments]
    folder = folder or os.path.dirname(package)
    return [sys.executable, "-I", "-S", "-c", _ENTRY, folder, *arguments]


def in_background(*arguments: str) -> None:
    """Starts a job of `background.py`. It has its own session, so that it outlives the host."""
    command = client_command("background", *arguments)
    if sys.platform == "linux":
        try:
            streams = [_to_nowhere(stream) for stream in (0, 1, 2)]
            child = os.posix_spawn(
                command[0], command, os.environ, file_actions=streams, setsid=True
            )
        except NotImplementedError:
            pass
        else:
            _reap_later(child)
            return
    import subprocess

    subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=files.home(),
        start_new_session=True,
        creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
    )


def output_of(command: list[str], seconds: float) -> tuple[int | None, bytes]:
    """The exit status and standard output. The status is None if it did not run to its end."""
    if sys.platform == "win32":
        import subprocess

        try:
            done = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds
            )
        except (OSError, subprocess.TimeoutExpired):
            return None, b""
        return done.returncode, done.stdout

    import select

    deadline = time.monotonic() + seconds
    reader, writer = os.pipe()
    with open(reader, "rb", buffering=0) as pipe:
        streams = [_to_nowhere(0), (os.POSIX_SPAWN_DUP2, writer, 1), _to_nowhere(2)]
        try:
            child = os.posix_spawnp(command[0], command, os.environ, file_actions=streams)
        except (OSError, ValueError):
            return None, b""
        finally:
            os.close(writer)
        output = b""
        while select.select([pipe], [], [], max(0, deadline - time.monotonic()))[0]:
            if not (chunk := pipe.read(65536)):
                return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), output
            output += chunk
    os.kill(child, 9)
    os.waitpid(child, 0)
    return None, b""


def ancestors() -> list[int]:
    """The parent and, where the system tells, its parent: a host starts us through a shell."""
    parent = os.getppid()
    fields = files.read(f"/proc/{parent}/stat").rpartition(b")")[2].split()
    return [parent, *map(int, fields[1:2])]


def _to_nowhere(stream: int) -> tuple[object, ...]:
    return (os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0)


def _reap_later(child: int) -> None:
    """A process that lives long, such as the bridge, would otherwise collect zombies."""
    import _thread

    def reap() -> None:
        try:
            os.waitpid(child, 0)
        except ChildProcessError:
            return

    _thread.start_new_thread(reap, ())
