"""What the index needs to know of a body of texts, be they memories or history."""

from collections.abc import Hashable, Iterator, Mapping
from typing import NamedTuple, Protocol

from django.db import connection

BATCH = 2_500  # Larger batches leave the process holding more memory after a load.

_SECONDS = {
    "sqlite": "round((julianday({}) - 2440587.5) * 86400, 3)",
    "postgresql": "round(extract(epoch FROM {}), 3)::float8",
}


class Record(NamedTuple):
    """One row of the index: a whole text, or one of its passages."""

    id: str  # The text's.
    part: int  # The passage's number or id, or WHOLE.
    session_id: str | None
    created: float
    occurred: float
    vector: bytes | None
    terms: bytes
    length: int
    traits: tuple[float, ...]


WHOLE = 0


class Corpus(Hashable, Protocol):
    """Texts of one project that are read together. Each has a snapshot of its own."""

    @property
    def project_id(self) -> str: ...

    @property
    def traits(self) -> Mapping[str, str]:
        """The names and numpy types of the columns that its searches filter and boost by."""

    def read(self, after_revision: int, model: str) -> Iterator[list[Record]]:
        """The rows stamped since a revision, in batches, with the vectors that this model made."""


def seconds(column: str) -> str:
    """SQL for a time as a number, which is far quicker to read than a datetime."""
    return _SECONDS[connection.vendor].format(column)


def code_of(column: str, codes: Mapping[str, int]) -> str:
    """SQL for a choice as a number. The names must be the project's own constants."""
    cases = " ".join(f"WHEN '{name}' THEN {code}" for name, code in codes.items())
    return f"CASE {column} {cases} END"
