from typing import cast

from django.db.models import QuerySet
from django.http import HttpResponseBase
from django.shortcuts import render

from memories.access import Actor
from memories.admin.base import pages_of
from oauth.admin.tokens import TokenAdmin
from oauth.models import Token
from rembric.dashboard.handlers import Visit, signed_in
from rembric.dashboard.lists import Listing
from rembric.dashboard.operations import operate


def visible_tokens(actor: Actor) -> QuerySet[Token]:
    return cast(TokenAdmin, pages_of(Token)).visible_to(actor)


@signed_in
def token_list(request: Visit) -> HttpResponseBase:
    if request.method == "POST" or request.GET.get("new"):
        return operate(request, model=Token, name="add")
    listing = Listing[Token](request)
    listing.paginate(listing.of(Token))
    context = {"listing": listing, "reach": set(request.actor.projects())}
    return render(request, "dashboard/tokens.html", context)
