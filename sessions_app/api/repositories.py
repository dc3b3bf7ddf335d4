from django.core.validators import RegexValidator
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from memories import limits
from memories.projects import sole_project
from memories.repositories.identity import FINGERPRINT
from memories.repositories.resolution import resolve_repository
from oauth.throttling import check_rate
from sessions_app.api.base import ApiView, ok
from sessions_app.api.fields import ClosedShape, Reply, Shape, Text, Texts


class ExplicitProject(ClosedShape):
    slug = Text(max_length=limits.SLUG)
    source = serializers.ChoiceField(  # type: ignore[assignment]
        ["rembric-root", "rembric-nested", "env"]
    )


class BindingConflict(Shape):
    boundSlugs = serializers.ListField(child=Text())


class ResolveRepository(ApiView):
    """Says which project a git checkout belongs to."""

    class Takes(ClosedShape):
        fingerprint = Text(
            allow_null=True,
            validators=[
                RegexValidator(
                    rf"^(?:{FINGERPRINT.pattern})\Z", "Must be 40 or 64 lowercase hex digits."
                )
            ],
        )
        remotes = Texts(
            child=Text(allow_blank=True, max_length=limits.REMOTE), max_length=limits.REMOTES_SENT
        )
        rootName = Text(
            required=False,
            allow_null=True,
            allow_blank=True,
            max_length=limits.FOLDER_NAME,
            validators=[RegexValidator(r"^[^/\\]*$", "Must be a folder's name, not its path.")],
        )
        explicit = ExplicitProject(required=False, allow_null=True)

    class Returns(Reply):
        outcome = serializers.ChoiceField(["explicit", "bound", "unbound"])
        slug = Text(required=False)
        conflict = BindingConflict(required=False, allow_null=True)
        reason = serializers.ChoiceField(
            ["no_fingerprint", "not_bound", "unknown_remote", "out_of_reach"], required=False
        )
        knownAs = Text(required=False)

    def post(self, request: Request) -> Response:
        check_rate(self.actor)
        body = self.validated(self.Takes)
        explicit = body.get("explicit") or {}
        if not (explicit or self.actor.attended) and (project := sole_project(self.actor)):
            return ok(outcome="bound", slug=project.slug)
        resolution = resolve_repository(
            self.actor,
            body["fingerprint"],
            body["remotes"],
            root_name=body.get("rootName"),
            explicit_slug=explicit.get("slug"),
            suggests=explicit.get("source") == "rembric-root",
        )
        return ok(**resolution)
