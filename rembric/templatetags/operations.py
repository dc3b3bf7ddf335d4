"""Buttons for declared operations. Each shows only where the person's role and the row allow it.

`{% buttons memory "confirm archive" %}` is a form for one row, `{% bulk listing "archive" %}` one
for the ticked rows, and `{% add_button "memories.Memory" %}` leads to a new row's form.
A name may be followed by a key, as in `approve:y`.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django import template
from django.apps import apps
from django.db.models import Model
from django.utils.html import format_html

from memories.admin.base import pages_of
from memories.admin.operations import Operation, Takes
from rembric.dashboard.lists import Listing
from rembric.dashboard.operations import address_of

register = template.Library()
Context = template.RequestContext


class Button(NamedTuple):
    name: str
    key: str
    operation: Operation


@register.inclusion_tag("dashboard/parts/buttons.html", takes_context=True)
def buttons(context: Context, row: Model, names: str, **look: Any) -> dict[str, Any]:
    form = _form(context, type(row), [row], names)
    fitting = [each for each in form["buttons"] if each.operation.when(row)]
    return form | look | {"row": row, "buttons": fitting}


@register.inclusion_tag("dashboard/parts/buttons.html", takes_context=True)
def bulk(context: Context, listing: Listing[Any], names: str) -> dict[str, Any]:
    form = _form(context, type(listing.rows[0]), listing.rows, names)
    fitting = [each for each in form["buttons"] if any(map(each.operation.when, listing.rows))]
    return form | {"is_bulk": True, "size": "small", "buttons": fitting}


@register.inclusion_tag("dashboard/parts/buttons.html", takes_context=True)
def add_button(context: Context, model_name: str) -> dict[str, Any]:
    return _form(context, apps.get_model(model_name), [], "add") | {"leads": True}


@register.simple_tag
def row_fields(row: Model) -> str:
    """What a hand-written form needs beside `form_fields`."""
    return format_html(
        '<input type="hidden" name="id" value="{}"><input type="hidden" name="seen" value="{}">',
        row.pk,
        seen(row),
    )


@register.filter
def seen(row: Model) -> str:
    return pages_of(type(row)).seen(row)


def _form(
    context: Context, model: type[Model], rows: Sequence[Model], names: str
) -> dict[str, Any]:
    allowed = pages_of(model).allowed_operations(context["request"], *Takes)
    wanted = (each.partition(":") for each in names.split())
    return {
        "request": context["request"],
        "address": address_of(model),
        "rows": rows,
        "buttons": [Button(name, key, allowed[name]) for name, _, key in wanted if name in allowed],
    }
