"""Describes each route from its view's docstring and its `Takes` and `Returns`."""

import re
from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse
from rest_framework import serializers

from sessions_app.api import hooks
from sessions_app.api.authentication import BearerAuthentication
from sessions_app.api.fields import ClosedShape, Shape, Text

REFUSALS = {
    400: "The body breaks a rule.",
    401: "The token is missing or not valid.",
    403: "The token lacks the right, or the project is archived.",
    404: "There is no such route, project or session.",
    409: "The request conflicts with what is stored.",
    413: "The body is too large.",
    429: "Too many requests or failed attempts. See `Retry-After`.",
    500: "The server failed.",
}
# What the hook routes insist on. docs/hook-protocol.md has the fields that they also read.
HOOK_BODIES: dict[type, dict[str, Any]] = {
    hooks.StoreEvents: {"events": {"type": "array", "items": {}}},
    hooks.Recall: {"moment": {"type": "string", "examples": ["prompt"]}},
}


class Refusal(Shape):
    ok = serializers.BooleanField()
    code = Text()
    message = Text()


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = BearerAuthentication
    name = "bearer"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class RouteSchema(AutoSchema):
    def get_operation_id(self) -> str:
        fixed = re.sub(r"^/api/|\{\w+\}", "", self.path)
        return "_".join(re.findall(r"[a-z0-9]+", fixed))

    def get_tags(self) -> list[str]:
        return [type(self.view).__module__.split(".")[-1]]

    def get_override_parameters(self) -> list[Any]:
        names = re.findall(r"\{(\w+)\}", self.path)
        return [OpenApiParameter(name, str, OpenApiParameter.PATH) for name in names]

    def get_request_serializer(self) -> Any:
        if required := HOOK_BODIES.get(type(self.view)):
            body = {"type": "object", "required": [*required], "properties": required}
            return {"application/json": body}
        takes = getattr(self.view, "Takes", None)
        # drf-spectacular leaves out an object that has no fields.
        if takes is not None and not takes().fields:
            return {"application/json": {"type": ["object", "null"], "additionalProperties": False}}
        return takes

    def get_response_serializers(self) -> Any:
        refusals = {code: OpenApiResponse(Refusal, text) for code, text in REFUSALS.items()}
        returns = getattr(self.view, "Returns", OpenApiTypes.OBJECT)
        return {200: OpenApiResponse(returns, "Done."), **refusals}

    def get_serializer_name(self, serializer: Any, direction: Any) -> str:
        name: str = type(serializer).__qualname__
        return name.replace(".Takes", "").replace(".Returns", "Reply")

    def _map_basic_serializer(self, serializer: Any, direction: Any) -> Any:
        schema = super()._map_basic_serializer(serializer, direction)  # type: ignore[no-untyped-call]
        if isinstance(serializer, ClosedShape):
            schema["additionalProperties"] = False
        if direction == "request" and "required" not in schema:
            schema["type"] = ["object", "null"]  # `null` counts as no body.
        return schema


def add_health_check(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    """`/healthz` is a plain Django view, which the generator does not see."""

    def reply(description: str, schema: dict[str, Any]) -> dict[str, Any]:
        return {"description": description, "content": {"application/json": {"schema": schema}}}

    fields = {"ok": {"type": "boolean"}, "version": {"type": "string"}}
    healthy = {"type": "object", "properties": fields, "required": [*fields]}
    refusal = {"$ref": "#/components/schemas/Refusal"}
    reasons = {401: REFUSALS[401], 429: REFUSALS[429], 503: "The database is unreachable."}
    result["paths"]["/healthz"] = {
        "get": {
            "operationId": "healthz",
            "description": "Checks the token and the database, and gives the server's version.",
            "tags": ["operator"],
            "security": [{BearerScheme.name: []}],
            "responses": {"200": reply("Done.", healthy)}
            | {str(status): reply(reason, refusal) for status, reason in reasons.items()},
        }
    }
    return result
