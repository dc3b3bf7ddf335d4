"""System checks: every model says what erasure, export and undo do with it, and truly."""

from collections.abc import Iterator
from typing import Any

from django.apps import apps
from django.core import checks
from django.db.models import Model

from memories import journal
from memories.policy import Policy, policy_of, text_fields
from rembric.transfer import kinds

APPS = ("memories", "oauth", "sessions_app", "rembric")
HINT = "See memories/policy.py."


@checks.register(checks.Tags.models)
def check_policies(**_: Any) -> list[checks.Error]:
    ours = [model for app in APPS for model in apps.get_app_config(app).get_models()]
    return [
        checks.Error(problem, HINT, model, "rembric.E001")
        for model in ours
        if not model._meta.proxy
        for problem in problems_of(model)
    ]


def problems_of(model: type[Model]) -> Iterator[str]:
    if (policy := policy_of(model)) is None:
        yield "It has no `policy`."
        return
    fields = set(text_fields(model))
    for name in sorted(fields - set(policy.fields)):
        yield f"Its policy does not say what erasure does with `{name}`."
    for name in sorted(set(policy.fields) - fields):
        yield f"Its policy names `{name}`, which is not one of its text fields."
    for kind in policy.undo.split():
        if not journal.has_reverter(kind):
            yield f"Its policy names the change `{kind}`, which nothing reverts."
    yield from _export_problems(model, policy)


def _export_problems(model: type[Model], policy: Policy) -> Iterator[str]:
    exported = [each for kind in kinds.EXPORTED for each in (kind, *kind.parts)]
    own = [kind for kind in exported if kind.model is model]
    if own and policy.not_exported:
        yield "It is exported, but its policy says that it is not."
    elif not own and not policy.not_exported:
        yield "Export it in rembric/transfer/kinds.py, or say why not in its policy."
    for kind in own:
        written = {each.name for each in kind.fields.values()} | {kind.parent or kind.project}
        fields = {each.name for each in (*model._meta.fields, *model._meta.many_to_many)}
        for name in sorted((fields - written) ^ set(kind.left_out)):
            yield f"`{kind.name}` in rembric/transfer/kinds.py must export `{name}` or say why not."
