"""Installed copies of the client.

Hosts run one small launcher, which names the current copy. An update rewrites only that, so the
commands in a host's settings stay the same, and so does the user's approval of them.
"""

from __future__ import annotations

import compileall
import hashlib
import io
import os
import py_compile
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from rembric_client import files, processes
from rembric_client.errors import Trouble

LAUNCHER = "launch_rembric.py"
DOWNLOAD_PATH = "/client/rembric-client.zip"

_PACKAGE = Path(__file__).resolve().parent.parent
_KEPT = 4  # A bridge that is still running may import from an earlier one.
_LAUNCHER_TEXT = """\
import os, sys
home = os.environ["REMBRIC_CLIENT_DIR"] = os.path.dirname(os.path.abspath(__file__))
sys.path.append(os.path.join(home, "releases", "{release}"))
from rembric_client.cli import main
sys.exit(main(sys.argv[1:]))
"""


def bundle() -> bytes:
    """This copy of the client as a zip file. The same source always gives the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path in sorted(_PACKAGE.rglob("*")):
            name = path.relative_to(_PACKAGE.parent)
            if path.is_file() and not any(p.startswith((".", "__pycache__")) for p in name.parts):
                entry = zipfile.ZipInfo(name.as_posix())
                archive.writestr(entry, path.read_bytes(), zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def install(data: bytes) -> str:
    """Unpacks, compiles and tries a bundle, and only then makes it current. Returns its name."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            name = _name_of(archive)
            if not _folder(name).is_dir():
                _unpack(archive, _folder(name))
    except (zipfile.BadZipFile, KeyError):
        raise Trouble("The download is not a Rembric client.", fix="Nothing was changed.") from None
    activate(name)
    return name


def activate(name: str) -> None:
    if (earlier := current()) != name:
        files.write_record(files.home("releases.json"), {"previous": earlier})
        os.utime(_folder(name))
    files.write(files.home(LAUNCHER), _LAUNCHER_TEXT.format(release=name).encode(), durable=True)
    installed = sorted(files.listed(files.home("releases")), key=files.modified)
    for folder in installed[:-_KEPT]:
        if os.path.basename(folder) not in (name, previous()):
            shutil.rmtree(folder, ignore_errors=True)


def current() -> str:
    named = re.search(r'"releases", "([^"]+)"', files.read(files.home(LAUNCHER)).decode())
    return named[1] if named and _folder(named[1]).is_dir() else ""


def previous() -> str:
    name = files.read_record(files.home("releases.json")).get("previous")
    return str(name) if name and _folder(name).is_dir() else ""


def command(*arguments: str) -> list[str]:
    """Runs the installed client, out of reach of the project's own Python settings."""
    return [python(), "-I", "-S", files.home(LAUNCHER), *arguments]


def python() -> str:
    """The interpreter outside any virtual environment, which its owner may delete."""
    recorded = files.read_record(files.home("python.json")).get("path")
    if recorded and os.access(recorded, os.X_OK):
        return str(recorded)
    return getattr(sys, "_base_executable", "") or sys.executable


def shell_line(words: list[str]) -> str:
    if sys.platform == "win32":
        return subprocess.list2cmdline(word.replace("\\", "/") for word in words)
    return shlex.join(words)


def _folder(name: str) -> Path:
    return Path(files.home("releases", name))


def _name_of(archive: zipfile.ZipFile) -> str:
    version = re.search(rb'__version__ = "([\w.]+)"', archive.read("rembric_client/__init__.py"))
    if not version:
        raise KeyError("__version__")
    digest = hashlib.sha256()
    for name in sorted(archive.namelist()):
        digest.update(name.encode() + b"\0" + archive.read(name))
    return f"{version[1].decode()}-{digest.hexdigest()[:8]}"


def _unpack(archive: zipfile.ZipFile, folder: Path) -> None:
    files.write_record(files.home("python.json"), {"path": python()})
    folder.parent.mkdir(mode=0o700, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=files.home()) as scratch:
        draft = Path(scratch, "release")
        archive.extractall(draft)
        compiled = compileall.compile_dir(
            draft, quiet=2, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP
        )
        trial = processes.client_command("--version", folder=str(draft))
        if not compiled or processes.output_of(trial, 60)[0] != 0:
            version = ".".join(map(str, sys.version_info[:2]))
            raise Trouble(
                f"That client does not run on Python {version}.", fix="Nothing was changed."
            )
        draft.rename(folder)
