"""What an `IndexEntry` stores of a memory."""

import struct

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


def pack_terms(memory: Memory) -> tuple[bytes, int]:
    """Five bytes for each term (its hash, then its count), and the memory's length in words."""
    labels = " ".join([*memory.tags, memory.topic_key or ""])
    counts, length = count_terms(f"{memory.title} {memory.content} {labels}")
    counts.update(map(tag_term, memory.tags))
    if memory.topic_key:
        counts[topic_term(memory.topic_key)] += 1
    postings = (_POSTING.pack(term, min(count, _MOST_REPEATS)) for term, count in counts.items())
    return b"".join(postings), length
