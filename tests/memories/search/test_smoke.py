from memories.models import Memory
from memories.search import embedding
from memories.search.candidates import find_candidates
from memories.search.indexing import embed_backlog, prepare_entry
from memories.search.query import Query, search_memories
from memories.transactions import writing_to


def test_it(project, operator, settings):
    for name in "off", "Xenova/all-MiniLM-L6-v2":
        settings.EMBEDDING_MODEL = name
        print(embedding.load(), embed_backlog(1))
        for t in ["retry_count is 3", "we use postgres", "we use postgres now"]:
            m = Memory(project=project, type="user", title=t, content=t, tags=["a"])
            e = prepare_entry(m)
            print(find_candidates(m, e, exclude=[]))
            with writing_to(project) as r:
                m.revision = r
                m.save()
                e.save()
        print(search_memories(operator, [project], Query("retry", tag="a")))
        assert search_memories(operator, [project], Query(tag="a")).hits
