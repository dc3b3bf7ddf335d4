from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from memories import limits
from rembric.transfer.imports.plans import counted
from rembric.transfer.readers.records import Note

PLACES_KEPT = 10


@dataclass
class Reason:
    outcome: str
    reason: str
    count: int = 0
    places: list[str] = field(default_factory=list)


@dataclass
class Report:
    """Counts everything, and keeps the first places for each reason. `listener` hears them all."""

    listener: Callable[[Note], object] = lambda note: None
    imported: Counter[str] = field(default_factory=Counter)
    edits: Counter[str] = field(default_factory=Counter)
    loaded_by: set[str] = field(default_factory=set)
    totals: Counter[str] = field(default_factory=Counter)
    reasons: dict[tuple[str, str], Reason] = field(default_factory=dict)
    entry_id: str | None = None

    def note(self, note: Note) -> None:
        self.listener(note)
        self.totals[note.outcome] += 1
        key = note.outcome, note.reason
        if key in self.reasons or len(self.reasons) < limits.IMPORT_NOTES_KEPT:
            reason = self.reasons.setdefault(key, Reason(*key))
            reason.count += 1
            if len(reason.places) < PLACES_KEPT:
                reason.places.append(note.where)

    def summary(self, *, dry_run: bool) -> str:
        verb = "Would import" if dry_run else "Imported"
        rest = [f"{count:,} {edit}" for edit, count in self.edits.items()]
        rest += (f"{self.totals[outcome]:,} {outcome}" for outcome in ("skipped", "refused"))
        summary = f"{verb} {counted(self.imported) or 'nothing'}; {', '.join(rest)}."
        if outdated := self.totals["outdated"]:
            summary += f" Still live from an earlier version: {counted({'memory': outdated})}."
        if self.loaded_by:
            hosts = ", ".join(sorted(self.loaded_by))
            summary += f" A host is not given what it loads itself ({hosts})."
        return summary

    def as_json(self, *, dry_run: bool) -> dict[str, Any]:
        reasons = sorted(self.reasons.values(), key=lambda each: each.outcome != "refused")
        return {"summary": self.summary(dry_run=dry_run), "reasons": list(map(vars, reasons))}
