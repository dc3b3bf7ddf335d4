from memories.models import Prompt
from memories.prompts import save_prompt
from memories.search.prompts import search_prompts


def test_prompts_are_ranked_by_keywords_or_listed_newest_first(operator, project):
    for title, content, tags in [
        ("Review", "Review this diff for races", ["concurrency"]),
        ("Tests", "Write tests for this diff", None),
        ("Notes", "Draft release notes", None),
    ]:
        save_prompt(operator, project, title=title, content=content, tags=tags)

    def titles(text, limit=5, offset=0):
        found, total = search_prompts(Prompt.objects.all(), text, limit, offset)
        return [prompt.title for prompt in found], total

    assert titles("racing diffs") == (["Review", "Tests"], 2)
    assert titles("racing diffs", offset=1) == (["Tests"], 2)
    assert titles("concurrency") == (["Review"], 1)
    assert titles('"( AND \0') == ([], 0)
    assert titles(" ", limit=2) == (["Notes", "Tests"], 3)
