"""The scores that the data's README defines."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from benchmarks.real.player import Played
from benchmarks.real.sessions import Place, Repository

ANSWER_BYTES = 6_000
_RUN = 5  # So many words in a row are a quote.
_ID = re.compile(r"- \[(\w{26})\]")
_THREAD = re.compile(r'"; agent, last: "')
_NO_MATCHES = ("## Pinned", "## Retracted", "## This prompt")


class Entry(NamedTuple):
    text: str
    is_match: bool
    source: Place | None


@dataclass
class Scores:
    """Each score as its count and what it is a share of."""

    counts: Counter[str] = field(default_factory=Counter)
    totals: Counter[str] = field(default_factory=Counter)

    def add(self, name: str, value: float) -> None:
        self.counts[name] += value  # type: ignore[assignment]
        self.totals[name] += 1

    def __getitem__(self, name: str) -> float:
        return self.counts[name] / max(1, self.totals[name])

    def __add__(self, other: "Scores") -> "Scores":
        return Scores(self.counts + other.counts, self.totals + other.totals)


class Credits:
    """Finds the earlier turn that an entry quotes or was learned from."""

    def __init__(self, repository: Repository, turns_by_id: Mapping[str, list[Place]]) -> None:
        self.turns_by_id = turns_by_id
        self.order = {place: at for at, place in enumerate(repository.turns)}
        self.holders: dict[tuple[str, ...], set[Place]] = defaultdict(set)
        for place, turn in repository.turns.items():
            for run in (*_runs(turn["prompt"]), *_runs(turn["reply"])):
                self.holders[run].add(place)

    def entries(self, block: str, place: Place) -> Iterator[Entry]:
        tag = heading = ""
        for line in block.split("\n"):
            tag = line if line.startswith("<rembric-") else tag
            heading = line if line.startswith("## ") else heading
            if line.startswith("- "):
                is_match = "briefing" not in tag and not heading.startswith(_NO_MATCHES)
                yield Entry(line, is_match, self.source_of(line, place))

    def source_of(self, line: str, place: Place) -> Place | None:
        quoted = Counter(each for run in _runs(line) for each in self.holders.get(run, ()))
        named = self.turns_by_id.get(found[1], []) if (found := _ID.match(line)) else []
        # A lead or a lesson is its id's. A thread's line has one id, but can quote two turns.
        sources = [*named, *quoted] if _THREAD.search(line) else named or quoted
        earlier = [each for each in sources if self.order[each] < self.order[place]]
        return max(earlier, key=lambda e: (quoted[e], e in named, self.order[e]), default=None)


def score_questions(repository: Repository, ask: Callable[[str], str]) -> Scores:
    scores = Scores()
    for label in repository.questions:
        reply = ask(label["question"]).encode()[:ANSWER_BYTES].decode(errors="ignore").lower()
        scores.add("questions", all(word.lower() in reply for word in label["words"]))
    return scores


def score_blocks(repository: Repository, played: Played, credits: Credits) -> Scores:
    scores, turns = Scores(), repository.turns
    needs, prompts = repository.labelled("need"), repository.labelled("prompt")
    given: dict[str, set[Place | None]] = defaultdict(set)
    for place, turn in turns.items():
        block = played.replies.get(place, {}).get("block", "")
        entries = list(credits.entries(block, place))
        matches = [entry for entry in entries if entry.is_match]
        given[place[0]].update(entry.source for entry in entries)
        if need := needs.get(place):
            scores.add("needs", any(tuple(each) in given[place[0]] for each in need["sources"]))
        if label := prompts.get(place):
            graded = {(session, number) for session, number, grade in label["graded"] if grade}
            for match in matches:
                scores.add("subject", match.source in graded)
            if label["kind"] in ("filler", "chore"):
                scores.add("chores", bool(matches))
        if turn["origin"] in ("notification", "teammate"):
            scores.add("machine", bool(matches))
        if turn["origin"] == "typed":
            scores.add("tokens", len(block.encode()) / 4)
            scores.add("typed", bool(matches))
    return scores


def _runs(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text.lower())
    return {tuple(words[at : at + _RUN]) for at in range(len(words) - _RUN + 1)}
