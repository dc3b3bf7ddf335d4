from rest_framework.request import Request
from rest_framework.response import Response

from sessions_app.api.base import ApiView


class ReadSchema(ApiView):
    """This API's OpenAPI description."""

    def get(self, request: Request) -> Response:
        from drf_spectacular.generators import SchemaGenerator  # Slow to import, and seldom needed.

        return Response(SchemaGenerator().get_schema(public=True))  # type: ignore[no-untyped-call]
