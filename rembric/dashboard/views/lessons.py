from datetime import timedelta
from typing import Any

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Sum
from django.db.models.functions import TruncDate
from django.http import HttpResponse
from django.shortcuts import render

from memories import clock
from memories.models import Memory
from rembric.dashboard.charts import DAYS, Chart
from rembric.dashboard.handlers import Done, Visit, action, chosen_verb, found, page
from rembric.dashboard.lists import Listing
from sessions_app.capture import queries
from sessions_app.learning import outcomes
from sessions_app.models import Lesson, Outcome, Turn, Usage

Result = Outcome.Result

SAVED = "saved"
ORDERS = {
    "injected": "Most injected",
    "used": "Most used",
    "failed": "Misled most",
    "tokens": "Most tokens",
}
MEASURES = {
    "injections": Count("id", filter=Q(injected=True)),
    "uses": Count("id", filter=Q(result__in=(Result.SUCCESS, Result.FAILURE))),
    "failures": Count("id", filter=Q(result=Result.FAILURE)),
    "spent": Sum("tokens"),
}
VERDICTS = {
    Result.SUCCESS.value: "Noted that it helped.",
    Result.UNUSED.value: "Noted that it was not used.",
    Result.FAILURE.value: "Noted that it misled.",
}


@page
def lesson_list(request: Visit) -> HttpResponse:
    listing = Listing[Memory](request)
    projects = listing.projects()
    lessons = Lesson.objects.exclude(memory=None)
    origin = listing.choice("origin", "Any origin", [*Lesson.Kind.choices, (SAVED, "Saved")])
    learned = lessons.values("memory")
    recalled = Usage.objects.values("memory")
    if origin == SAVED:
        memories = Memory.objects.filter(id__in=recalled).exclude(id__in=learned)
    else:
        ids = learned.filter(kind=origin) if origin else learned.union(recalled)
        memories = Memory.objects.filter(id__in=ids)

    # Apart, or SQLite reads all of the projects' memories to find those few.
    in_reach = Memory.objects.filter(id=OuterRef("id"), project__in=projects)
    history = Outcome.objects.filter(project__in=projects)
    if memory_id := listing.link_filter("memory", "Every memory"):
        memories, history = memories.filter(id=memory_id), history.filter(memory=memory_id)
    else:
        in_reach = in_reach.active()
    memories = memories.filter(Exists(in_reach))
    if text := listing.text:
        memories = memories.filter(Q(title__icontains=text) | Q(content__icontains=text))
    order = listing.choice("order", "Newest first", ORDERS.items())
    first = F(f"usage__{order}" if order else "created_at").desc(nulls_last=True)
    listing.paginate(memories.select_related("usage").order_by(first, "-id"))
    listing.prefetch("project", "only_in", "lessons")

    own = Turn.objects.filter(person=request.user, session__deleted_at=None)
    taught = own.filter(lessons__memory__in=listing.rows).order_by("-started_at")
    turns = dict(taught.values_list("lessons__memory", "id"))
    context = {
        "listing": listing,
        "lines": [
            (each, next(iter(each.lessons.all()), None), turns.get(each.id))
            for each in listing.rows
        ],
        "charts": _charts(history),
    }
    return render(request, "dashboard/lessons.html", context)


def _charts(history: QuerySet[Outcome]) -> dict[str, Chart]:
    midnight = clock.now().replace(hour=0, minute=0, second=0, microsecond=0)
    start = midnight - timedelta(days=2 * DAYS - 1)
    by_day = history.filter(created_at__gte=start).values(day=TruncDate("created_at"))
    sums = {row["day"]: dict[str, Any](row) for row in by_day.annotate(**MEASURES)}
    days = [start.date() + timedelta(days=n) for n in range(2 * DAYS)]
    counts = {name: [sums[day][name] if day in sums else 0 for day in days] for name in MEASURES}
    return {name: Chart(days[DAYS], each[DAYS:], sum(each[:DAYS])) for name, each in counts.items()}


@action
def give_verdict(request: Visit, key: str) -> Done:
    verdict = chosen_verb(request, VERDICTS)
    turn = queries.get_turn(request.actor, key)
    memory = found(request.actor.visible(Memory.objects.all()), request.POST.get("id", ""))
    return Done(VERDICTS[verdict], [outcomes.judge_turn(request.actor, turn, memory, verdict)])
