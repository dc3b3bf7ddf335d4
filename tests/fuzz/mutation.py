"""Changing bytes nearly always breaks JSON, so half the changes swap one of its values instead."""

import json
import random

import atheris

ODD_VALUES = [
    *(None, True, 0, -1, 2**63, 10**400, 1.5, 1e308, float("inf"), float("nan")),
    *("", " ", "\0", "\ud83d", "²", "İ", "~x", "..", "9" * 30, "0001-01-01T00:00:00+23:00"),
    *([], {}, [None], [[]], {"": {}}),
]


def mutate(data, most, seed):
    chance = random.Random(seed)
    try:
        records = [json.loads(line) for line in data.splitlines()]
    except (ValueError, RecursionError):
        records = []
    if not records or chance.random() < 0.5:
        return atheris.Mutate(data, most)
    places = list(_places(records))
    (container, key), (other, other_key) = chance.choice(places), chance.choice(places)
    value, draw = container[key], chance.random()
    if draw < 0.15:
        container[key] = json.loads(json.dumps(other[other_key]))
    elif draw < 0.5 and isinstance(value, str):
        changed = atheris.Mutate(value.encode(errors="replace") or b" ", len(value) * 4 + 16)
        container[key] = changed.decode(errors="replace")
    else:
        container[key] = chance.choice(ODD_VALUES)
    return "\n".join(map(json.dumps, records)).encode()[:most]


def _places(container, depth=20):
    for key, value in container.items() if isinstance(container, dict) else enumerate(container):
        yield container, key
        if depth and isinstance(value, list | dict):
            yield from _places(value, depth - 1)
