"""The server on this machine. Once the user has agreed, whoever finds it stopped starts it."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from rembric_client import config, files, settings, transport
from rembric_client.errors import Trouble
from rembric_client.payloads import Json, as_integer, as_object, as_text

START_SECONDS = 120  # An upgrade backs the database up and migrates it first.
STOP_SECONDS = 60

_CLIENT_NAMES = (
    *settings.NAMES,
    *("server_url", "api_token", "project_slug", "client_dir", "ca_file", "session", "attended"),
)
_PREFIXES = (
    *("REMBRIC_", "HF_", "AUTH_LOCKOUT_", "RATE_LIMIT_", "JUDGMENT_", "CANDIDATES_"),
    *("SSL_CERT_", "LC_"),
)
_NAMES = (
    *("LOG_LEVEL", "MAX_BODY_BYTES", "SESSION_ABANDON_AFTER_MS"),
    *("PATH", "LANG", "TZ", "XDG_CACHE_HOME", "REQUESTS_CA_BUNDLE"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"),
)


def data_folder() -> Path:
    agreed = as_object(consent().get("environment")).get("REMBRIC_DATA_DIR")
    folder = os.environ.get("REMBRIC_DATA_DIR") or agreed or "~/.rembric"
    return Path(folder).expanduser().absolute()


def url(folder: Path | None = None) -> str:
    """The address of the server that last ran on the data folder."""
    return as_text(_note(folder or data_folder()).get("url"))


def log_path() -> str:
    return files.home("server.log")


def environment() -> dict[str, str]:
    """What a server that outlives this shell needs of it."""
    chosen = {
        name: value
        for name, value in sorted(os.environ.items())
        if (name.startswith(_PREFIXES) or name.upper() in _NAMES)
        and name.removeprefix("REMBRIC_").lower() not in _CLIENT_NAMES
    }
    return chosen | {"REMBRIC_DATA_DIR": str(data_folder())}


def consent() -> Json:
    """The `command`, `environment` and `url` of the server that may be started. Empty for none."""
    return as_object(config.load().get("localServer"))


def agreed_settings() -> dict[str, str]:
    """Those that the server on the data folder was started with, for a command beside it."""
    agreed = consent()
    return agreed["environment"] if agreed and _folder_of(agreed) == data_folder() else {}


def is_running(folder: Path | None = None) -> bool:
    """Also true while one of the server's commands, such as a restore, uses the data folder."""
    if sys.platform == "win32":
        return False
    import fcntl

    try:
        with open((folder or data_folder()) / "server.lock") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def keep_running(command: list[str], variables: dict[str, str]) -> str:
    """Starts it, and stores the consent. Returns its address."""
    agreed: Json = {"command": command, "environment": variables}
    with files.Lock("server", START_SECONDS) as held:
        if not held:
            raise Trouble("Another command is starting the server.", fix="Try again.")
        agreed["url"] = address = _start(agreed)
        with config.Editing() as stored:
            stored["localServer"] = agreed
    return address


def restart() -> None:
    """With the settings that the user agreed to, never an agent's: a repository can set those."""
    with files.Lock("server") as held:
        if held and (agreed := consent()):
            _start(agreed)


def stop() -> None:
    """Withdraws the consent, and ends the server."""
    with files.Lock("server", START_SECONDS):
        with config.Editing() as stored:
            folder = _folder_of(stored.pop("localServer"))
        # Unless it answers, its process id may be another's by now.
        pid = as_integer(_note(folder).get("pid")) if _answers(folder) else None
        if pid:
            os.kill(pid, signal.SIGTERM)
        deadline = time.monotonic() + (STOP_SECONDS if pid else 0)
        while is_running(folder):
            if time.monotonic() > deadline:
                cause = f"A server or a command is still using {folder}."
                raise Trouble(cause, fix="End it yourself. Nothing will start it again.")
            time.sleep(0.05)


def _start(agreed: Json) -> str:
    """The caller holds the lock, so that two who find it stopped do not start two."""
    folder, process = _folder_of(agreed), None
    deadline = time.monotonic() + START_SECONDS
    while not _answers(folder):
        if process is None and not is_running(folder):
            process = _spawn(agreed)
        if (process and process.poll() is not None) or time.monotonic() > deadline:
            said = files.read(log_path()).decode(errors="replace").strip().rpartition("\n")[2]
            cause = f"The server did not start. {said.removeprefix('rembric: ')}"
            raise Trouble(cause, "unreachable", fix=f"Its log is {log_path()}.")
        time.sleep(0.05)
    return url(folder)


def _spawn(agreed: Json) -> subprocess.Popen[bytes]:
    if os.path.exists(log_path()):
        os.replace(log_path(), f"{log_path()}.1")
    with open(files.create(log_path(), os.O_APPEND), "ab") as log:
        try:
            return subprocess.Popen(
                [*agreed["command"], "serve"],
                env={"HOME": str(Path.home()), **agreed["environment"]},
                cwd=files.home(),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        except OSError as error:
            cause = f"Cannot run {agreed['command'][0]}: {error.strerror}."
            log.write(f"{cause}\n".encode(errors="replace"))
            raise Trouble(cause, "unreachable", fix="Run `rembric service start`.") from None


def _answers(folder: Path) -> bool:
    if not (is_running(folder) and url(folder)):
        return False
    try:
        transport.send("GET", f"{url(folder)}/client/install.py", {}, b"", seconds=2)
    except Trouble:
        return False
    return True


def _folder_of(agreed: Json) -> Path:
    return Path(agreed["environment"]["REMBRIC_DATA_DIR"])


def _note(folder: Path) -> Json:
    return files.read_record(str(folder / "server.json"))
