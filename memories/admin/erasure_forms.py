"""Erasure's forms, which show what was found and let the administrator choose."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.admin.utils import model_ngettext
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.crypto import salted_hmac

from memories import limits
from memories.access import Actor
from memories.admin import cells
from memories.admin.memory_forms import TextField
from memories.admin.operations import Operation, OperationForm, actor_of, administrators
from memories.errors import InvalidInput
from memories.governance import erasure, quotes
from memories.governance.text_tables import HOLDERS, Table
from memories.lineage import head_of, predecessors_of
from memories.models import Memory, Project
from rembric_client.text import one_line, snippet

CONSEQUENCES = f"This cannot be undone. {erasure.BACKUP_WARNING}"
MOST_TICKED = 10  # A text that stands in more rows may be a common one, so none is ticked.
_BEFORE, _EXCERPT = 40, 140


class Ticks(forms.MultipleChoiceField):
    """Erasure checks each id itself, so a form that is sent needs no new search."""

    widget = forms.CheckboxSelectMultiple

    def valid_value(self, value: str) -> bool:
        return value.isprintable()


class EraseForm(OperationForm):
    """Sent without the last tick, it is shown again with the choices that were made."""

    relatives = Ticks(required=False)
    listed = forms.CharField(required=False, widget=forms.HiddenInput)
    all_listed = forms.BooleanField(required=False)
    reason = forms.CharField(
        required=False,
        max_length=limits.REASON,
        help_text="Optional. The journal keeps it, so leave the secret itself out.",
    )
    certain = forms.BooleanField(label="Erase it for good")

    def clean(self) -> dict[str, Any]:
        chosen = self.cleaned_data
        listed, everything = chosen.pop("listed", "").split(), chosen.pop("all_listed", False)
        chosen.pop("certain", None)
        if everything:
            chosen["relatives"] = listed
        return chosen

    def offer_rows(self, found: erasure.Found, versions: Sequence[Memory] = ()) -> None:
        rows = erasure.rows_of(found.keys[: limits.SELECTION])
        holding = [row.pk for row in rows]
        holding += [each.pk for each in versions if self._is_a_copy(each) and each not in rows]
        rows += [each for each in versions if each not in rows]
        self.tick("relatives", [(row.pk, self._label(row, found)) for row in rows])
        self.initial["listed"] = " ".join(row.pk for row in rows)
        if len(holding) <= MOST_TICKED:
            self.initial["relatives"] = holding
            del self.fields["all_listed"]
        else:
            self.fields["all_listed"].label = f"Erase all {len(rows)} that are listed"
        if len(found.keys) > limits.SELECTION:
            self.findings = [
                *self.findings,
                f"{len(found.keys):,} memories and prompts hold it. The first {limits.SELECTION} "
                "are listed; search again for the rest.",
            ]

    def tick(self, name: str, choices: list[tuple[str, str]]) -> None:
        field = self.fields[name]
        assert isinstance(field, Ticks)
        field.choices = choices
        if not choices:
            del self.fields[name]

    def _is_a_copy(self, memory: Memory) -> bool:
        return any(row.content in memory.content for row in self.rows)

    def _label(self, row: Any, found: erasure.Found) -> str:
        noun, place = row._meta.verbose_name, _name_of(self.actor, row.project)
        if not self.actor.can_read(row.project):
            return f"A {noun} in {place}"
        state = f", {row.status}" if isinstance(row, Memory) else ""
        return f"{row.title} ({noun} in {place}{state}): {_excerpt(row, found)}"


class RowsForm(EraseForm):
    def prepare(self) -> None:
        if self.is_bound and self.is_valid():
            return
        found = erasure.find_quotes(self.actor, self.rows)
        places = [line for _, line in _places(self.actor, found)]
        self.findings = [f"Quotes that become {erasure.MARK}: {'; '.join(places) or 'none'}."]
        self.fields["relatives"].label = "Also erase"
        self.fields["relatives"].help_text = (
            "Other versions and copies, and what quotes the text. A quote of a ticked one is "
            "marked in its own project too."
        )
        self.offer_rows(found, versions_of(self.actor, self.rows))


class PhraseForm(EraseForm):
    """It erases only a text whose findings it has shown."""

    phrase = TextField(
        label="Text",
        widget=forms.Textarea(attrs={"rows": 3, "autocomplete": "off", "spellcheck": "false"}),
        help_text=f"{limits.ERASED_PHRASE_MIN} letters or more. Case, accents and line wraps "
        "do not matter.",
    )
    projects = Ticks(
        required=False,
        label=f"Put {erasure.MARK} in its place in",
        help_text="Traces, summaries and the like stay, without the text.",
    )
    offered = forms.CharField(required=False, widget=forms.HiddenInput)
    shown = forms.CharField(required=False, widget=forms.HiddenInput)

    field_order = ["phrase", "relatives", "all_listed", "projects"]

    def prepare(self) -> None:
        phrase = self.fields["phrase"].to_python(self.data.get("phrase")) or ""
        seal = salted_hmac("rembric.erasure.shown", phrase, algorithm="sha256").hexdigest()
        is_answer = self.data.get("shown") == seal
        if is_answer and self.is_valid():
            return
        try:
            found = erasure.find_phrase(self.actor, phrase)
        except InvalidInput:
            self._ask_for_the_text()  # The field says what is wrong with it.
            return
        self.is_bound, self.initial = is_answer, {"phrase": phrase, "shown": seal}
        if not (found.keys or found.quotes):
            self.findings = ["Nothing holds this text."]
            self._ask_for_the_text()
            return
        self._offer(found)

    def clean(self) -> dict[str, Any]:
        chosen = super().clean()
        chosen.pop("shown", None)
        if set(chosen.pop("offered", "").split()) <= set(chosen.get("projects", ())):
            chosen["projects"] = None  # Everywhere, also where it has turned up since.
        return chosen

    def clean_phrase(self) -> str:
        try:
            return erasure.checked_phrase(self.cleaned_data["phrase"])
        except InvalidInput as refusal:
            raise forms.ValidationError(refusal.message.partition(": ")[2].capitalize()) from None

    def _ask_for_the_text(self) -> None:
        self.button, self.fields = "Find it", {"phrase": self.fields["phrase"]}

    def _offer(self, found: erasure.Found) -> None:
        self.button = "Erase"
        others = sum(counts.total() for counts in found.quotes.values())
        self.findings = [
            f"Memories and prompts that hold it: {len(found.keys):,}. Other rows: {others:,}. "
            "Nothing has been erased yet."
        ]
        places = dict(_places(self.actor, found))
        if always := places.pop("", None):
            self.findings = [*self.findings, f"It is also marked {always}."]
        self.tick("projects", list(places.items()))
        self.initial.update(projects=list(places), offered=" ".join(places))
        self.fields["relatives"].label = "Erase whole"
        self.fields["relatives"].help_text = "Their text never changes, so each goes or stays."
        self.offer_rows(found)


def versions_of(actor: Actor, rows: Sequence[Any]) -> list[Memory]:
    """The other versions and copies of those that are memories, the original of a moved one too."""
    memories = [row for row in rows if isinstance(row, Memory)]
    heads = {head_of(memory).memory for memory in memories}
    versions = {*heads, *(old for head in heads for old in predecessors_of(head).memories)}
    reach = actor.visible(Memory.objects.exclude(id__in=[row.id for row in memories]))
    copies = reach.filter(digest__in=[memory.digest for memory in (*memories, *versions)])
    ids = [memory.id for memory in (*versions, *copies)]
    return list(reach.filter(id__in=ids).select_related("project").order_by("created_at"))


def erase_operation(what: str) -> Operation:
    return Operation(
        "Erase",
        help=f"Removes {what}, and every quote of that text in the project. {CONSEQUENCES}",
        who=administrators,
        form=RowsForm,
        tone="danger",
        together=True,
    )


def erase_rows(
    request: HttpRequest, rows: Sequence[Any], reason: str, relatives: Collection[str]
) -> HttpResponse:
    actor = actor_of(request)
    versions = [each for each in versions_of(actor, rows) if each.id in relatives]
    return _report(request, erasure.erase(actor, [*rows, *versions], reason, also=relatives))


def erase_phrase(
    request: HttpRequest,
    phrase: str,
    reason: str,
    relatives: Collection[str],
    projects: Collection[str] | None,
) -> HttpResponse:
    actor = actor_of(request)
    erased = erasure.erase_phrase(actor, phrase, reason, only=relatives, project_ids=projects)
    return _report(request, erased)


def _report(request: HttpRequest, erased: erasure.Erased) -> HttpResponse:
    counts = f"Rows erased: {erased.rows:,}. Quotes removed: {erased.quotes:,}."
    tell = messages.warning if erased.left or erased.passed_over else messages.success
    tell(request, f"{counts} {erased.warning}")
    return HttpResponseRedirect(cells.url_of(erased.entry))


def _places(actor: Actor, found: erasure.Found) -> Iterator[tuple[str, str]]:
    """Counts alone, since reading somebody's traces is a step of its own."""
    for project in Project.objects.filter(id__in=found.quotes).order_by("slug"):
        yield project.id, f"{_name_of(actor, project)} ({_counted(found.quotes[project.id])})"
    if None in found.quotes:
        yield "", f"in the server's own records ({_counted(found.quotes[None])})"


def _counted(counts: Counter[Table]) -> str:
    return ", ".join(f"{n:,} {model_ngettext(model._meta, n)}" for model, n in counts.most_common())


def _name_of(actor: Actor, project: Project) -> str:
    if project.owner is None:
        return project.slug
    whose = "your" if project.owner_id == actor.person_id else f"{project.owner.username}’s"
    return f"{whose} private project"


def _excerpt(row: Any, found: erasure.Found) -> str:
    if spans := quotes.spans_in(row.content, found.phrases):
        start = max(0, spans[0][0] - _BEFORE)
        return "…" * bool(start) + snippet(one_line(row.content[start:]), _EXCERPT)
    fields = [n for n in HOLDERS[type(row)].fields if quotes.holds(getattr(row, n), found.phrases)]
    where = "".join(f"in its {row._meta.get_field(name).verbose_name}; " for name in fields)
    return where + snippet(one_line(row.content), _EXCERPT)
