from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from oauth2_provider.models import Application

from memories.admin import cells
from memories.admin.base import GovernedAdmin
from memories.admin.operations import Operation, OperationForm, actor_of, administrators, anybody
from oauth import grants
from oauth.admin.credentials import EXPIRES, LAST_USED, OWNER, CredentialAdmin
from oauth.models import Grant
from rembric_client.plurals import counted


@admin.register(Grant)
class GrantAdmin(CredentialAdmin[Grant]):
    about = "What people have allowed OAuth clients to do in their name."
    journal_kinds = ["grant"]
    dashboard_list = "/dashboard/machines"

    list_display = ["grant", OWNER, "access", "reach", "status", LAST_USED]
    list_select_related = ["principal__person", "client"]
    search_fields = ["client__name"]
    fields = ["status", OWNER, "access", "reach", LAST_USED, EXPIRES, "created_at"]

    def heading(self, row: Grant) -> str:
        return str(row.client)

    @admin.display(description="client")
    def grant(self, row: Grant) -> str:
        return cells.headline(row, row.client)

    @Operation(
        "Revoke",
        "Revoked {rows}.",
        help="The client loses this access at once, and must ask again. This cannot be undone.",
        who=anybody,
        when=lambda grant: grant.revoked_at is None,
        form=OperationForm,
        tone="danger",
    )
    def revoke(self, request: HttpRequest, row: Grant) -> None:
        grants.revoke_grant(actor_of(request), row)


@admin.register(Application)
class ClientAdmin(GovernedAdmin[Any]):
    about = "Programs that registered for OAuth. Each chose its own name, so check its address."
    readers = staticmethod(administrators)
    plural = "OAuth clients"

    ordering = ["-created", "-id"]
    list_display = ["client", cells.column("created", "registered")]
    list_display_links = None
    search_fields = ["name", "redirect_uris", "client_id__exact"]
    fields = ["client_id", "redirect_uris", cells.column("created", "registered")]

    def within_reach(self, request: HttpRequest) -> QuerySet[Any]:
        return grants.list_clients(actor_of(request))

    def counted(self, number: int) -> str:
        return counted(number, "client")

    def details(self, request: HttpRequest, row: Application) -> dict[str, Any]:
        return {"grants": grants.list_grants(actor_of(request)).filter(client=row)[:50]}

    @admin.display
    def client(self, row: Application) -> str:
        return cells.headline(row, row, row.redirect_uris)

    @Operation(
        "Revoke",
        "Revoked {rows}.",
        help="Ends everybody's grants to it, and deletes its registration. This cannot be undone.",
        who=administrators,
        form=OperationForm,
        tone="danger",
    )
    def revoke(self, request: HttpRequest, row: Application) -> None:
        grants.revoke_client(actor_of(request), row)
