import re
from typing import Any

from django import forms

from memories import limits
from memories.models import Memory
from rembric.models import Import
from rembric.transfer import dates
from rembric.transfer.imports import plans
from rembric.transfer.readers.records import Hints

AS_SHOWN = ("", "As the file shows")
ENCODINGS = {
    "cp1252": "Western European (Windows, Excel)",
    "cp1250": "Central European (Windows, Excel)",
    "cp1251": "Cyrillic (Windows, Excel)",
    "cp1253": "Greek (Windows, Excel)",
    "cp1254": "Turkish (Windows, Excel)",
    "cp1255": "Hebrew (Windows, Excel)",
    "cp1256": "Arabic (Windows, Excel)",
    "cp1257": "Baltic (Windows, Excel)",
    "cp1258": "Vietnamese (Windows, Excel)",
    "cp874": "Thai (Windows, Excel)",
    "mac-roman": "Western European (Macintosh)",
    "cp850": "Western European (MS-DOS)",
    "cp932": "Japanese (Shift JIS)",
    "cp949": "Korean",
    "gb18030": "Simplified Chinese",
    "cp950": "Traditional Chinese",
    "utf-16-le": "UTF-16, little-endian",
    "utf-16-be": "UTF-16, big-endian",
}
ADVICE = {
    "encoding": "Choose its encoding, and check the sample rows.",
    "dates": "Choose which.",
    "column": "Choose the column that holds each memory's text.",
    "type": f"Choose “{AS_SHOWN[1]}”.",
}
FIELD_OF_FLAG = {"--dates": "“Dates”", "--sync": "“Sync”"}


def in_terms_of_fields(reason: str) -> str:
    """A report is worded for the command line."""
    return re.sub("|".join(FIELD_OF_FLAG), lambda flag: FIELD_OF_FLAG[flag[0]], reason)


class UploadForm(forms.Form):
    file = forms.FileField(help_text=f"Up to {limits.UPLOAD_BYTES // 1024**3} GB.", label_suffix="")


class ReadingForm(forms.Form):
    """Its fields are those of `Hints`."""

    encoding = forms.ChoiceField(required=False, choices=[("", "Unicode"), *ENCODINGS.items()])
    column = forms.ChoiceField(required=False, label="Content column")
    dates = forms.ChoiceField(
        required=False,
        choices=[
            AS_SHOWN,
            *((order, order.replace("-", " ").capitalize()) for order in dates.ORDERS),
        ],
        help_text="How to read a date such as 01/02/2026.",
    )
    type = forms.ChoiceField(
        required=False, choices=[AS_SHOWN, *Memory.Type.choices], help_text="Of every memory in it."
    )

    def __init__(self, job: Import, data: Any = None) -> None:
        hints = Hints(*job.choices["hints"])
        super().__init__(data, initial=hints._asdict(), label_suffix="")
        fields: dict[str, Any] = self.fields
        if columns := job.choices.get("columns"):
            fields["column"].choices = [AS_SHOWN, *((name, name) for name in columns)]
        else:
            del fields["column"]
        if hints.encoding and hints.encoding not in ENCODINGS:
            fields["encoding"].choices += [(hints.encoding, hints.encoding)]
        self.question = ""
        if "question" in job.choices:
            hint, problem = job.choices["question"]
            self.question = f"{problem} {ADVICE[hint]}"


class PreviewForm(forms.Form):
    hold = forms.BooleanField(required=False, label="Send everything to the inbox for approval")
    sync = forms.BooleanField(
        required=False, label="Sync: replace or archive what an earlier version of this file said"
    )

    def __init__(self, job: Import, data: Any = None) -> None:
        super().__init__(data, initial=job.choices, label_suffix="")
        self.job = job
        if not job.choices.get("can_sync"):
            del self.fields["sync"]
        for number, (name, slug) in enumerate(job.choices["mapping"]):
            self.fields[f"project_{number}"] = forms.CharField(
                required=False,
                max_length=limits.SLUG,
                initial=slug,
                label=name or "Rows that name no project",
                help_text=f"The file holds {plans.contents(job.choices['counts'][name])}.",
                widget=forms.TextInput({"list": "slugs", "placeholder": "Left out"}),
            )

    @property
    def projects(self) -> list[forms.BoundField]:
        return [field for field in self if field.name.startswith("project_")]

    @property
    def mapping(self) -> dict[str, str]:
        names = (name for name, _ in self.job.choices["mapping"])
        return {name: self.cleaned_data[f"project_{n}"] for n, name in enumerate(names)}
