"""Reads the public data sets, which are not part of the project."""

import json
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from memories import limits


class Text(NamedTuple):
    key: str
    title: str
    content: str
    session: str | None = None
    occurred_at: datetime | None = None


class Question(NamedTuple):
    text: str
    answers: frozenset[str]

    def recall(self, found_keys: list[str]) -> float:
        return len(self.answers.intersection(found_keys)) / len(self.answers)


@dataclass(frozen=True)
class Corpus:
    """What one project holds, and what is asked of it."""

    name: str
    texts: list[Text]
    questions: list[Question]

    def bare(self) -> "Corpus":
        texts = [text._replace(session=None, occurred_at=None) for text in self.texts]
        return replace(self, texts=texts)

    def shuffled(self) -> "Corpus":
        return replace(self, texts=random.Random(0).sample(self.texts, len(self.texts)))

    def thinned(self) -> "Corpus":
        """Every answer, and a tenth of the other texts."""
        answers = {key for question in self.questions for key in question.answers}
        texts = [text for at, text in enumerate(self.texts) if at % 10 == 0 or text.key in answers]
        return replace(self, texts=texts)


@dataclass(frozen=True)
class Shop:
    """A small coding project, written and labelled by a language model."""

    facts: list[dict[str, str]]  # Each with a repeat, a contradiction, a neighbour and a prompt.
    filler: list[str]
    off_topic: list[str]

    @property
    def corpus(self) -> Corpus:
        texts = [Text(fact["title"], fact["title"], fact["content"]) for fact in self.facts]
        questions = [Question(fact["prompt"], frozenset([fact["title"]])) for fact in self.facts]
        return Corpus("shop", texts, questions)


def shop() -> Shop:
    stored = json.loads(_read(Path(__file__).with_name("shop.json")))
    return Shop(stored["facts"], stored["filler"], stored["off_topic"])


def locomo(folder: Path) -> list[Corpus]:
    samples = json.loads(_read(folder / "locomo/conversations.json"))
    return [_conversation(sample) for sample in samples]


def hadoop(folder: Path) -> Corpus:
    reports = _reports(folder)
    questions = [
        Question(each["title"], frozenset([str(each["duplicate_of"])]))
        for each in reports
        if each["duplicate_of"] is not None
    ]
    texts = [_report(each) for each in reports if each["duplicate_of"] is None]
    return Corpus("hadoop", texts, questions)


def mixed_reports(folder: Path, count: int) -> list[Text]:
    """As many as are wanted, each joining the halves of two reports."""
    reports, chance = hadoop(folder).texts, random.Random(0)
    return [joined(str(number), *chance.sample(reports, 2)) for number in range(count)]


def joined(key: str, first: Text, second: Text) -> Text:
    words = [*first.content.split()[:30], *second.content.split()[-30:]]
    return Text(key, first.title, " ".join(words))


def hadoop_duplicates(folder: Path) -> list[tuple[Text, str]]:
    """Each report that triagers marked as a duplicate, and the key of the one that it repeats."""
    marked = [each for each in _reports(folder) if each["duplicate_of"] is not None]
    return [(_report(each), str(each["duplicate_of"])) for each in marked]


def _reports(folder: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in _read(folder / "gitbugs/hadoop.jsonl").splitlines()]


def _report(report: dict[str, Any]) -> Text:
    content = report["text"].strip() or report["title"]
    return Text(str(report["id"]), report["title"][: limits.TITLE], content)


def _read(path: Path) -> str:
    if not path.is_file():
        raise SystemExit(f"{path} is missing. See docs/benchmarks.md, and name its folder: --data.")
    return path.read_text(encoding="utf-8")


def _conversation(sample: dict[str, Any]) -> Corpus:
    texts = list(_turns(sample["conversation"]))
    keys = {text.key for text in texts}
    questions = [
        Question(each["question"], frozenset(answers))
        for each in sample["qa"]
        if each["category"] <= 4
        and (answers := keys.intersection(re.findall(r"D\d+:\d+", " ".join(each["evidence"]))))
    ]
    return Corpus(sample["sample_id"], texts, questions)


def _turns(conversation: dict[str, Any]) -> Iterator[Text]:
    for session, turns in conversation.items():
        if re.fullmatch(r"session_\d+", session):
            stated = f"{conversation[f'{session}_date_time']} +0000"
            when = datetime.strptime(stated, "%I:%M %p on %d %B, %Y %z").astimezone(UTC)
            for turn in turns:
                content = f"{turn['speaker']}: {turn['text']}"
                yield Text(turn["dia_id"], content[: limits.TITLE], content, session, when)
