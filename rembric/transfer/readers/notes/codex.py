"""Codex's MEMORY.md: groups of tasks, each with what was learned and a record of its sessions."""

import re
from collections.abc import Iterator, Sequence

from memories.models import Memory
from rembric.transfer.readers.notes.outline import Part, Section

TASK = re.compile(r"Task \d")

_GROUP = "Task Group:"
_TYPES = {
    "user preferences": Memory.Type.USER,
    "reusable knowledge": Memory.Type.PROJECT,
    "failures and how to do differently": Memory.Type.PROCEDURAL,
}
# Codex renumbers tasks as it consolidates, which would make every line look edited.
_DECORATION = re.compile(r"^[-*+]\s+|\[Task \d+\]")


def is_memory(sections: Sequence[Section]) -> bool:
    return any(each.level == 1 and each.heading.startswith(_GROUP) for each in sections)


def parts_of(sections: Sequence[Section]) -> Iterator[tuple[Part, str]]:
    """Each with its type."""
    for section in sections:
        if type := _TYPES.get(section.heading.lower()):
            for block in section.blocks:
                if content := _DECORATION.sub("", block.text).strip():
                    yield Part(block.line, "", content), type
