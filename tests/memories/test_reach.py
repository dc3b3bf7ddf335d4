"""Memories that hold only for some paths, on one branch, or for some hosts."""

from dataclasses import replace

import pytest

from memories import proposals
from memories.errors import InvalidInput
from memories.governance import curation
from memories.lib.globs import clean_patterns, split_patterns
from memories.models import Memory
from memories.saving import Draft, proposed_save, save_memory

RULE = Draft(type="feedback", title="No network", content="Never call the network.")
REACH = {"paths": ["tests/**/*.{py,ts}", "*.sql"], "branch": "next", "loaded_by": ["cursor"]}
NARROW = replace(RULE, **REACH)


@pytest.mark.parametrize(
    ("patterns", "fitted", "others"),
    [
        ("tests/**/*.py", "tests/a.py tests/x/y/a.py tests\\x\\a.py", "a.py src/tests/a.py"),
        ("*.sql, Makefile", "a.sql db/a.sql db/Makefile", "a.sqlite"),
        ("src/api/", "src/api/a.py ./src/api/v1/a.py", "src/apis/a.py"),
        ("/setup.py, ./a/*.c", "setup.py a/b.c", "x/setup.py a/x/b.c"),
        ("{src,lib}/**/*.{ts,{j,t}sx}", "src/a.ts lib/x/a.jsx", "app/a.ts src/a.js"),
        ("src/**, !**/*.test.ts", "src/a.ts", "src/a.test.ts b.ts"),
        ("!docs", "a.py", "docs/a.md"),
        ("app/[id]/*.tsx", "app/[id]/page.tsx", "app/other/page.tsx"),
        ("*a" * 40 + "b", "a" * 40 + "b", "a" * 900),
    ],
    ids=range(9),
)
def test_patterns(patterns, fitted, others):
    memory = Memory(paths=clean_patterns(split_patterns(patterns)))
    assert all(memory.holds_for(files=["README", path]) for path in fitted.split())
    assert not memory.holds_for(files=others.split())


def test_where_a_memory_holds():
    memory = Memory(**REACH)
    assert memory.holds_for(branch="next", agent="codex")
    assert not memory.holds_for(branch="next", files=[])
    assert not memory.holds_for(branch="main")
    assert not memory.holds_for(branch="next", agent="cursor")
    assert Memory().holds_for(branch="main", files=[], agent="cursor")


def test_braces_cannot_multiply_without_end():
    with pytest.raises(InvalidInput, match="choices"):
        clean_patterns(["{a,b}" * 50])


def test_the_same_words_for_another_branch_are_no_repeat(operator, project):
    drafts = [RULE, NARROW, replace(NARROW, branch="old"), NARROW]
    repeats = [save_memory(operator, project, draft).duplicate for draft in drafts]
    assert repeats == [False, False, False, True]


def test_it_survives_approval_and_a_move(operator, project, other_project):
    [proposal] = proposals.propose(operator, project, [proposed_save(project, NARROW.cleaned())])
    proposals.approve(operator, proposal)
    curation.move_memories(operator, project, [project.memories.get().id], other_project)
    assert curation.draft_of(other_project.memories.get()).reach == REACH
