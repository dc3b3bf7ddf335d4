"""JSON schemas without a wasted byte, since every conversation pays for them in tokens."""

from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema


class _Output(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def sort(self, value: JsonSchemaValue, parent_key: str | None = None) -> JsonSchemaValue:
        return value


class _Input(_Output):
    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        if not schema.get("default"):
            return self.generate_inner(schema["schema"])
        return super().default_schema(schema)


def input_schema(shape: Any) -> dict[str, Any]:
    return _generate(shape, _Input)


def output_schema(shape: Any) -> dict[str, Any]:
    return _generate(shape, _Output)


def _generate(shape: Any, generator: type[GenerateJsonSchema]) -> dict[str, Any]:
    schema = TypeAdapter(shape).json_schema(schema_generator=generator)
    definitions = schema.pop("$defs", {})

    def inline(node: Any) -> Any:
        """Some hosts cannot follow `$ref`. A class's name and docstring are of no use to any."""
        if isinstance(node, list):
            return [inline(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return inline(definitions[node["$ref"].rpartition("/")[2]])
        unwanted = ("title", "description") if node.get("type") == "object" else ()
        return {key: inline(value) for key, value in node.items() if key not in unwanted}

    return {"type": "object", **inline(schema)}
