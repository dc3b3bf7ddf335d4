"""Whether the scorer sees that a real reply used a memory, and only then."""

import random
from statistics import mean

from benchmarks.harness.report import Table
from benchmarks.real.sessions import Repository
from sessions_app.learning.use import shows_use

_STRANGERS = 5


def measure(repositories: list[Repository]) -> Table:
    """Each memory is three labelled facts. One comes from the reply, or none does."""
    chance, used, unused = random.Random(0), [], []
    for repository in repositories:
        turns = repository.turns
        for label in repository.questions:
            others = [each for each in repository.questions if each["session"] != label["session"]]
            facts = [label, *chance.sample(others, min(2, len(others)))]
            memory = " ".join(each["knowledge"] for each in facts)
            reply = turns[label["session"], label["turn"]]["reply"]
            if all(word.lower() in reply.lower() for word in label["words"]):
                used.append(bool(shows_use(memory, label["question"], reply)))
            sessions = {each["session"] for each in facts}
            strangers = [t for (s, _), t in turns.items() if s not in sessions and t["reply"]]
            for turn in chance.sample(strangers, _STRANGERS):
                unused.append(bool(shows_use(memory, turn["prompt"], turn["reply"])))
    table = Table("The scorer: how often it sees a memory used")
    table.add("In a reply that states it", 100 * mean(used), "%", note=f"of {len(used)}")
    table.add("In a reply from another session", 100 * mean(unused), "%", note=f"of {len(unused)}")
    return table
