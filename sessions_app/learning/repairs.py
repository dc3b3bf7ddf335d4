"""Notes how failures ended, and makes a lesson of one once another session bears it out."""

from collections import Counter
from collections.abc import Sequence
from copy import copy
from dataclasses import replace

from memories.transactions import writing
from sessions_app.extraction import errors, placeholders, trust
from sessions_app.extraction.episodes import Episode, Finding
from sessions_app.extraction.explanations import explanation_of
from sessions_app.extraction.fixes import Failure, Sequel, find_failures
from sessions_app.learning import diagnosis, lessons
from sessions_app.learning.duplicates import remedy_digest, shape_digest
from sessions_app.models import Lesson, Repair, Turn

_REPAIRS_COMPARED = 100


def learn_from_failures(turn: Turn, episodes: Sequence[Episode]) -> None:
    found = list(find_failures(episodes))
    ended = {failure: sequel for failure, sequel in found if sequel}
    repairs = [_repair(turn, failure, sequel) for failure, sequel in ended.items()]
    # Of a reply about several repairs, there is no telling which sentence is about which.
    if len({each.remedy_digest for each in repairs}) == 1:
        [(failure, sequel), *_] = ended.items()
        sources = trust.Sources(episodes)
        repairs[0].explanation = explanation_of(failure, sequel, episodes[-1], sources)
    _store(turn, repairs)

    for repair in repairs:
        if finding := _agreed(turn, repair) or (repair.explanation and _finding(repair)):
            _keep(turn, finding, repair.error, repair.task)
    # One that came back after something was tried says nothing for any remedy.
    met = Counter((failure.task, failure.error) for failure, _ in found)
    settled = {(failure.task, failure.error) for failure in ended}
    for failure, _ in found:
        task, error = key = failure.task, failure.error
        if met[key] == 1 and key not in settled and (earlier := _cure(turn, task, error)):
            _keep(turn, _proven(earlier, [earlier, failure]), error, task)


def _repair(turn: Turn, failure: Failure, sequel: Sequel) -> Repair:
    # An edit is the same remedy only for the same error, and a rewording for the same command.
    about = errors.shape_of(failure.error) if sequel.files else failure.task * sequel.rewords
    return Repair(
        project=turn.project,
        turn=turn,
        shape=shape_digest(failure.error),
        command=failure.command,
        task=failure.task,
        error=failure.error,
        remedy=list(sequel.remedy),
        remedy_digest=remedy_digest(sequel.remedy, about),
        sequel=sequel.text,
        plain=sequel.plain,
        edits=bool(sequel.files),
    )


def _store(turn: Turn, repairs: Sequence[Repair]) -> None:
    if repairs or turn.repairs.exists():
        with writing():
            if Turn.objects.filter(id=turn.id).exists():
                turn.repairs.all().delete()
                Repair.objects.bulk_create(repairs)


def _elsewhere(turn: Turn, error: str) -> list[Repair]:
    """The repairs of errors of this shape in other sessions, the latest first."""
    if errors.is_vague(error):
        return []
    alike = Repair.objects.of(turn.project).filter(shape=shape_digest(error))
    return list(alike.exclude(turn__session=turn.session_id)[:_REPAIRS_COMPARED])


def _agreed(turn: Turn, repair: Repair) -> Finding | None:
    """The same remedy has ended this error in another session."""
    earlier = _elsewhere(turn, repair.error)
    agreeing = [repair, *(each for each in earlier if each.remedy == repair.remedy)]
    if len(agreeing) == 1:
        return None
    clearest = min(agreeing, key=lambda each: (not each.explanation, len(each.sequel)))
    return _proven(clearest, agreeing)


def _cure(turn: Turn, task: str, error: str) -> Repair | None:
    """The one plain thing that has ended this error of this command, whenever it was ended."""
    earlier = _elsewhere(turn, error)
    same = [each for each in earlier if each.task == task and errors.are_same(each.error, error)]
    is_unanimous = len({each.remedy_digest for each in same}) == 1
    fitting = (each for each in same if each.is_telling and not _was_particular(each, error))
    return next(fitting, None) if is_unanimous else None


def _was_particular(repair: Repair, error: str) -> bool:
    """Whether it dealt with a path that its own error named, and this one does not."""
    paths = (word.strip("`.") for word in repair.sequel.split() if "/" in word)
    return any(path in repair.error and path not in error for path in paths)


def _finding(repair: Repair) -> Finding:
    return Finding(
        kind=Lesson.Kind.FIX,
        content=repair.account,
        verified=False,
        error=errors.normalise(repair.error),
        command=repair.task,
        remedy=repair.remedy,
        remedy_digest=repair.remedy_digest,
    )


def _proven(repair: Repair, seen: Sequence[Repair | Failure]) -> Finding:
    seen_errors = [each.error for each in seen]
    varies = len(set(map(errors.normalise, seen_errors))) > 1
    pattern = errors.pattern_of(seen_errors) if varies else ""
    content = f"{_in_general(repair, seen).account} This has come up in more than one session."
    return replace(_finding(repair), content=content, verified=True, pattern=pattern)


def _in_general(repair: Repair, seen: Sequence[Repair | Failure]) -> Repair:
    runs = [each.command for each in seen if each.task == repair.task]
    varying = placeholders.placeholders_for(repair.command, runs)
    general = copy(repair)
    general.command = placeholders.fill(repair.command, varying)
    general.sequel = placeholders.fill(repair.sequel, varying)
    general.error = placeholders.general_error(repair.error, [each.error for each in seen], varying)
    return general


def _keep(turn: Turn, finding: Finding, error: str, task: str) -> None:
    """An error that has a live fix needs no second one."""
    known = diagnosis.fixes_for(turn.project, error, {task})
    if all(lesson.remedy == finding.remedy_digest for lesson in known):
        lessons.keep([turn], finding)
