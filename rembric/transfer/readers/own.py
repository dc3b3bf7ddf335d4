"""Our own export."""

from memories.errors import InvalidInput
from rembric.transfer import kinds
from rembric.transfer.readers import json_values
from rembric.transfer.readers.files import TextFile
from rembric.transfer.readers.records import Items, Note, Record, Row, each

_KINDS = {kind.name for kind in kinds.EXPORTED}


def read(file: TextFile) -> Items:
    ended = False

    def convert(where: str, row: Row) -> Record | Note | None:
        nonlocal ended
        kind, project = row.get("record"), row.get("project", "")
        ended = kind == "end"
        if kind in ("header", "end"):
            return None
        if not isinstance(kind, str) or kind not in _KINDS:
            raise InvalidInput("record: is not a kind that this release knows.")
        if not isinstance(project, str):
            raise InvalidInput("project: is not text.")
        return Record(kind, where, project, dict(row))

    _check_version(file)
    yield from each(json_values.objects(file), convert)
    if not ended:
        yield Note("the end", "refused", "The export is cut off: it has no `end` record.")


def _check_version(file: TextFile) -> None:
    rows = (item[1] for item in json_values.objects(file) if not isinstance(item, Note))
    version = next((row.get("version") for row in rows if row.get("record") == "header"), None)
    if not isinstance(version, int | float):
        raise InvalidInput("The export's header is damaged: its version is not a number.")
    if version not in range(1, kinds.VERSION + 1):
        raise InvalidInput(
            f"This release reads exports up to version {kinds.VERSION}, and this one has version "
            f"{str(version)[:20]}. Upgrade Rembric."
        )
