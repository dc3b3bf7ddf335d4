"""Rewording a memory, which a token may do as far as it may save one."""

from dataclasses import replace
from typing import Any

from memories import limits
from memories.governance import curation
from memories.models import Memory
from memories.saving import Draft
from rembric.terminal import prefixes, rows
from rembric.terminal.base import TerminalView
from sessions_app.api.fields import Shape, Text, Texts


class Wording(Shape):
    title = Text(required=False, allow_blank=True)
    content = Text(required=False, allow_blank=True)
    type = Text(required=False, allow_blank=True)
    tags = Texts(child=Text(), required=False)


def reworded(memory: Memory, wording: dict[str, Any]) -> Draft:
    return replace(curation.draft_of(memory), **wording)


class SaveSuccessor(TerminalView):
    """Saves a successor with these fields changed. The project's policy may hold it."""

    class Takes(Shape):
        id = Text(max_length=limits.NAME)
        wording = Wording()

    def answer(self) -> dict[str, Any]:
        memories = self.actor.visible(Memory.objects.all())
        _, memory = prefixes.find(self.asked["id"], {"memory": memories})
        saved = curation.save_successor(self.actor, memory, reworded(memory, self.asked["wording"]))
        return {"row": rows.whole_memory(saved.memory)}
