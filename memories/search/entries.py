"""What the index stores of a text."""

import struct
from collections.abc import Iterable

from memories.models import Memory
from memories.search.analysis import count_terms, term_of

_POSTING = struct.Struct("<IB")
_MOST_REPEATS = 255


def text_of(memory: Memory) -> str:
    """Title and content, without the title where the content opens with it."""
    if memory.content.lstrip().startswith(memory.title.rstrip(".… ")):
        return memory.content
    return f"{memory.title}\n\n{memory.content}"


def tag_term(tag: str) -> int:
    return term_of(f"tag {tag}")


def topic_term(topic_key: str) -> int:
    return term_of(f"topic {topic_key}")


def pack_terms(memory: Memory, passage: str | None = None) -> tuple[bytes, int]:
    """Of the memory, or of one passage of it."""
    labels = " ".join([*memory.tags, memory.topic_key or ""])
    filters = [*map(tag_term, memory.tags)]
    if memory.topic_key:
        filters.append(topic_term(memory.topic_key))
    return pack(f"{memory.title} {passage or memory.content} {labels}", filters)


def pack(text: str, filters: Iterable[int] = ()) -> tuple[bytes, int]:
    """Five bytes for each term (its hash, then its count), and the text's length in words."""
    counts, length = count_terms(text)
    counts.update(filters)
    postings = (_POSTING.pack(term, min(count, _MOST_REPEATS)) for term, count in counts.items())
    return b"".join(postings), length
