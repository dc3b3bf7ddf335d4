"""What erasure, export and undo do with a model. Each declares it, as `policy = Policy(...)`."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.db import models

# Why a table is left out of exports.
DERIVED = "worked out again on import"
CREDENTIAL = "a credential, or the rights that go with one"
WORKING_STATE = "working state of one server"


@dataclass(frozen=True, kw_only=True)
class Policy:
    """Each text or JSON field without choices is named in one of the first four, between spaces.

    `text` is what people or agents wrote, which erasure searches. `derived` is made from another
    row's text, and goes with that row. `names` are those of people, tokens, agents and projects,
    and `codes` are ids, digests and the server's own words. Erasure leaves those two alone.
    """

    text: str = ""
    derived: str = ""
    names: str = ""
    codes: str = ""

    project: str | None = "project"  # The path to a row's project, for a model with `text`.
    whole: bool = False  # Its text never changes, so a row that holds an erased text goes whole.
    not_exported: str | None  # The reason, or None for a kind in rembric/transfer/kinds.py.
    undo: str  # The kinds of change whose reverters put its rows back, between spaces.

    @property
    def fields(self) -> list[str]:
        return f"{self.text} {self.derived} {self.names} {self.codes}".split()


def policy_of(model: type[models.Model]) -> Policy | None:
    policy: Policy | None = vars(model).get("policy")
    return policy


def text_fields(model: type[models.Model]) -> Iterator[str]:
    for field in model._meta.local_fields:
        is_text = isinstance(field, models.CharField | models.TextField | models.JSONField)
        if is_text and not field.choices and field.name != "id":
            yield field.name
