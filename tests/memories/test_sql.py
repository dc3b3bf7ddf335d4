from copy import copy
from datetime import UTC, datetime

from django.forms import model_to_dict

from memories.lib.sql import among, insert_objects, select_objects, select_values
from memories.models import Entity, Memory
from memories.saving import Draft, build_memory, save_memory


def test_plain_selects_read_what_the_orm_reads(operator, project):
    occurred = datetime(2024, 5, 1, 12, 30, 15, 250_000, UTC)
    draft = Draft(type="user", title="É", content="100%s", tags=["a"], occurred_at=occurred)
    ids = [save_memory(operator, project, draft).memory.id, "missing"]
    [plain], expected = select_objects(Memory, among("id", ids), ids), Memory.objects.get()
    assert model_to_dict(plain) == model_to_dict(expected)
    assert (plain.occurred_at, plain.created_at) == (occurred, expected.created_at)
    assert select_values(Memory, ("tags", "topic_key"), among("id", ids), ids) == [[["a"], None]]
    assert select_values(Memory, ("id",), among("id", []), []) == []


def test_plain_inserts_write_what_the_orm_writes(operator, project):
    occurred = datetime(2024, 5, 1, 12, 30, 15, 250_000, UTC)
    draft = Draft(type="user", title="É", content="100%s", tags=["a"], occurred_at=occurred)
    plain = build_memory(operator, project, draft)
    plain.revision = 1
    expected = copy(plain)
    expected.id = "expected"
    expected.save()
    insert_objects([plain])
    insert_objects([Entity(memory=plain, project=project, kind="path", value=v) for v in "ab"])
    insert_objects([])

    first, second = ({**row, "id": None} for row in Memory.objects.values())
    assert first == second
    assert Memory.objects.filter(occurred_at=occurred).count() == 2
    assert list(plain.entities.order_by("id").values_list("value", flat=True)) == ["a", "b"]
    plain.title = "Changed"
    plain.save()
    assert Memory.objects.get(id=plain.id).title == "Changed"
