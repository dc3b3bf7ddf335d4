"""The installs that past releases made, one folder each. `freeze.py` writes them."""

import gzip
import json
import time
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
# These stand in the client's files for what differs from one machine to the next.
HOME, URL = "{home}", "{url}"


class Release:
    def __init__(self, folder):
        self.folder, self.name = folder, folder.name
        self.facts = self.read("facts.json")

    def read(self, name):
        return json.loads((self.folder / name).read_text(encoding="utf-8"))

    def export(self):
        return (self.folder / "export.jsonl").read_text(encoding="utf-8")

    def unpack(self, pattern, folder):
        """Returns the path of the one file that matches, without its compression."""
        [packed] = self.folder.glob(f"{pattern}.gz")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))
        return folder / packed.stem

    def seconds_behind(self):
        """How far a clock goes back, to stand an hour after the freeze."""
        return time.time() - self.facts["frozenAt"] - 3600

    def lay_out_secrets(self, data_dir):
        data_dir.mkdir()
        (data_dir / "secret-key").write_text(self.facts["secretKey"])
        (data_dir / "admin-token").write_text(self.facts["adminToken"])

    def lay_out_client(self, machine, url):
        """Gives a machine the settings and the spool that this release's client left."""
        for path in (self.folder / "client").rglob("*.json"):
            text = path.read_text(encoding="utf-8").replace(URL, url)
            target = machine.client_dir / path.relative_to(self.folder / "client")
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(text.replace(HOME, json.dumps(str(machine.home))[1:-1]))


def releases():
    return [Release(path.parent) for path in sorted(FOLDER.glob("*/facts.json"))]


def missing_from(export, old_export):
    """The old export's records that the new one lacks or has changed. It may have gained any."""
    new, old = (
        [json.loads(line) for line in text.strip().split("\n")[1:-1]]
        for text in (export, old_export)
    )
    return [record for record in old if not any(_holds(each, record) for each in new)]


def _holds(new, old):
    if isinstance(old, dict) and isinstance(new, dict):
        return all(name in new and _holds(new[name], value) for name, value in old.items())
    if isinstance(old, list) and isinstance(new, list):
        return len(new) == len(old) and all(map(_holds, new, old))
    return new == old
