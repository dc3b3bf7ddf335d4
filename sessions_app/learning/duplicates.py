"""Whether a finding is a lesson that the project has already, or the reverse of one."""

from collections.abc import Sequence

from django.db.models import Q
from django.utils.crypto import salted_hmac

from memories.access import Actor
from memories.models import Memory, Project
from memories.search.query import ANY_STATUS, Query, search_memories
from sessions_app.extraction import errors, prose, reversals
from sessions_app.extraction.episodes import Finding
from sessions_app.models import Lesson, Turn

_LESSONS_COMPARED = 1_000
_MEMORIES_COMPARED = 5


def fingerprint_of(finding: Finding, person_id: int | None = None) -> str:
    order = reversals.order_of(finding.gist) if finding.is_rule else []
    return _fingerprint(finding, person_id, [*order, *filter(None, [finding.branch])])


def shape_digest(error: str) -> str:
    return _digest(errors.shape_of(error))


def remedy_digest(remedy: Sequence[str], about: str) -> str:
    return _digest((list(remedy), about))


def lessons_like(project: Project, finding: Finding) -> list[Lesson]:
    same = Q(fingerprint=fingerprint_of(finding))
    same |= Q(fingerprint=_fingerprint(finding, None, []), gist="")  # Erased under release 1.0.
    if finding.kind == Lesson.Kind.FIX:
        same |= Q(remedy=finding.remedy_digest)  # One remedy may cure several errors.
    else:
        kinds = [kind for kind in Lesson.Kind if (kind in Lesson.RULE_KINDS) == finding.is_rule]
        recent = project.lessons.filter(kind__in=kinds, branch=finding.branch)
        rows = recent.order_by("-created_at").values_list("id", "gist")[:_LESSONS_COMPARED]
        claim = prose.claim_of(finding.gist)
        same |= Q(id__in=[id for id, gist in rows if _says_the_same(finding, claim, gist)])
    return list(project.lessons.select_related("memory", "proposal").filter(same).order_by("id"))


def memory_like(actor: Actor, project: Project, finding: Finding) -> Memory | None:
    """One that an agent or a person saved. If they have archived it, that stands too."""
    query = Query(text=finding.gist, status=ANY_STATUS, limit=_MEMORIES_COMPARED)
    claim = prose.claim_of(finding.gist)
    for memory in (hit.memory for hit in search_memories(actor, [project], query).hits):
        said = [memory.content, *prose.sentences(memory.content[: prose.LONGEST_LINE])]
        is_saved = Lesson.TAG not in memory.tags and memory.branch in ("", finding.branch)
        if is_saved and any(_says_the_same(finding, claim, text) for text in said):
            return memory
    return None


def lessons_reversed(turn: Turn, finding: Finding) -> list[Lesson]:
    """The person's standing rules that say the opposite. An old transcript reverses nothing."""
    if turn.backfill or not finding.is_rule:
        return []
    own = turn.project.lessons.filter(
        kind__in=Lesson.RULE_KINDS,
        person=turn.person_id,
        branch=finding.branch,
        memory__status=Memory.Status.ACTIVE,
    )
    recent = own.select_related("memory", "proposal").order_by("-created_at")[:_LESSONS_COMPARED]
    return [lesson for lesson in recent if reversals.reverses(finding.gist, lesson.gist)]


def _says_the_same(finding: Finding, claim: prose.Claim, text: str) -> bool:
    other = prose.claim_of(text)
    shared, sizes = len(claim & other), (len(claim), len(other))
    if not shared:
        return False
    if not finding.is_rule:
        return 2 * shared / sum(sizes) >= 0.75
    # One word exchanged makes another rule, so one has to hold all of the other.
    holds = shared == min(sizes) and shared >= (0.4 if claim <= other else 0.75) * max(sizes)
    return holds and not reversals.reverses(finding.gist, text)


def _fingerprint(finding: Finding, person_id: int | None, details: Sequence[object]) -> str:
    is_fix = finding.kind == Lesson.Kind.FIX
    what = (
        (finding.error, sorted(finding.remedy)) if is_fix else sorted(prose.claim_of(finding.gist))
    )
    return _digest((str(finding.kind), what, person_id, *details))


def _digest(value: object) -> str:
    """Keyed, since it outlives an erasure."""
    return salted_hmac("rembric.lesson.1", repr(value), algorithm="sha256").hexdigest()
