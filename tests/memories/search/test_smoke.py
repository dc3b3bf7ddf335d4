from memories.saving import Draft, save_memory
from memories.search.query import Query, search_memories


def test_a_saved_memory_is_found_by_part_of_an_identifier(operator, project):
    saved = save_memory(
        operator, project, Draft(type="user", title="A", content="retry_count is 3")
    )
    [hit] = search_memories(operator, [project], Query("retry")).hits
    assert hit.memory == saved.memory
