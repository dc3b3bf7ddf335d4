"""A recall reply's receipt, which the client sends back once the block has reached the model."""

from typing import Annotated

from pydantic import Field, ValidationError

from memories import limits
from memories.access import Actor
from memories.models import Memory
from memories.projects import recalled_with
from memories.queries import note_found
from sessions_app.capture.shapes import Key, Shape
from sessions_app.models import Event, Injection

Tokens = Annotated[int, Field(ge=0, le=limits.EVENT_TEXT)]


class ReceiptEntry(Shape):
    id: Key
    reason: Injection.Reason = Injection.Reason.MATCH
    pointer: bool = False
    tokens: Tokens = 0


class Receipt(Shape):
    version: int = 1
    tokens: Tokens = 0
    entries: Annotated[list[ReceiptEntry], Field(max_length=limits.RECEIPT_ENTRIES)] = []


def record_injections(actor: Actor, events: list[Event]) -> None:
    """A receipt has been in the client's hands, so it counts only for memories in their reach."""
    claimed = [
        (event, entry)
        for event in events
        if event.kind == Event.Kind.RECALL
        for entry in {entry.id: entry for entry in read_receipt(event).entries}.values()
    ]
    if not claimed:
        return
    project = events[0].project
    owners = Memory.objects.filter(id__in={entry.id for _, entry in claimed}).values_list(
        "id", "project", "project__owner"
    )
    real = {id for id, home, owner in owners if home == project.id or owner == actor.person_id}
    if len(real) < len(owners):
        drawn = {each.id for each in recalled_with(actor, project)}
        real |= {id for id, home, _ in owners if home in drawn}
    note_found(Memory.objects.filter(id__in=real).only("last_seen_at"))
    Injection.objects.bulk_create(
        Injection(
            event=event,
            turn=event.turn,
            memory_id=entry.id,
            reason=entry.reason,
            pointer=entry.pointer,
            tokens=entry.tokens,
        )
        for event, entry in claimed
        if entry.id in real
    )


def read_receipt(event: Event) -> Receipt:
    try:
        return Receipt.model_validate(event.data.get("receipt", {}))
    except ValidationError:
        return Receipt()
