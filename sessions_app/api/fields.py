"""Fields that take one JSON type each. DRF's own also take what a form would send."""

from typing import Any

from rest_framework import serializers


class Text(serializers.CharField):
    default_error_messages = {"invalid": "Must be a string.", "blank": "Must not be empty."}

    def __init__(self, **options: Any) -> None:
        super().__init__(trim_whitespace=False, **options)

    def to_internal_value(self, data: Any) -> str:
        if not isinstance(data, str):
            self.fail("invalid")
        return data


class Flag(serializers.BooleanField):
    def to_internal_value(self, data: Any) -> bool:
        if not isinstance(data, bool):
            self.fail("invalid")
        return data


class Count(serializers.IntegerField):
    def to_internal_value(self, data: Any) -> int:
        if type(data) not in (int, float) or data != int(data):
            self.fail("invalid")
        return int(data)


class Texts(serializers.ListField):
    def to_internal_value(self, data: Any) -> list[Any]:
        # DRF would check every item before it counted them.
        if isinstance(data, list) and self.max_length and len(data) > self.max_length:
            self.fail("max_length", max_length=self.max_length)
        return super().to_internal_value(data)


class Shape(serializers.Serializer[Any]):
    """A JSON object. Keys that it does not know are ignored."""


class ClosedShape(Shape):
    """A JSON object that has no other keys."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict) and (unknown := [key for key in data if key not in self.fields]):
            raise serializers.ValidationError({key[:64]: "Is not known." for key in unknown[:10]})
        return super().to_internal_value(data)


class Reply(Shape):
    """Describes a successful reply for the OpenAPI schema, whose test holds views to it."""

    ok = serializers.BooleanField()
