from datetime import UTC, datetime

from django.forms import model_to_dict

from memories.lib.sql import among, select_objects, select_values
from memories.models import Memory
from memories.saving import Draft, save_memory


def test_plain_selects_read_what_the_orm_reads(operator, project):
    occurred = datetime(2024, 5, 1, 12, 30, 15, 250_000, UTC)
    draft = Draft(type="user", title="É", content="100%s", tags=["a"], occurred_at=occurred)
    ids = [save_memory(operator, project, draft).memory.id, "missing"]
    [plain], expected = select_objects(Memory, among("id", ids), ids), Memory.objects.get()
    assert model_to_dict(plain) == model_to_dict(expected)
    assert (plain.occurred_at, plain.created_at) == (occurred, expected.created_at)
    assert select_values(Memory, ("tags", "topic_key"), among("id", ids), ids) == [[["a"], None]]
    assert select_values(Memory, ("id",), among("id", []), []) == []
