"""Walks the chain of memories that replaced one another."""

from typing import NamedTuple

from memories.models import Memory

MAX_HOPS = 64
MAX_PREDECESSORS = 10


class Head(NamedTuple):
    memory: Memory
    truncated: bool


class Predecessors(NamedTuple):
    memories: list[Memory]
    truncated: bool


def head_of(memory: Memory) -> Head:
    """The active memory that stands for this one today, or else the last of its chain."""
    visited = {memory.id}
    while not memory.is_active:
        successor = Memory.objects.filter(replaces=memory).newest_first().first()
        if successor is None or successor.id in visited:
            break
        if len(visited) > MAX_HOPS:
            return Head(memory, truncated=True)
        visited.add(successor.id)
        memory = successor
    return Head(memory, truncated=False)


def predecessors_of(memory: Memory) -> Predecessors:
    """The nearest memories that this one replaced, directly or not, nearest first."""
    found: list[Memory] = []
    generation = [memory]
    while generation and len(found) <= MAX_PREDECESSORS:
        earlier = Memory.objects.filter(successors__in=generation).exclude(
            id__in=[seen.id for seen in (memory, *found)]
        )
        generation = list(earlier.newest_first().distinct()[: MAX_PREDECESSORS + 1])
        found += generation
    return Predecessors(found[:MAX_PREDECESSORS], truncated=len(found) > MAX_PREDECESSORS)
