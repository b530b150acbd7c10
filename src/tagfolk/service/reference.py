"""The OpenAPI description, laid out for `/docs`. Swagger UI would load scripts from elsewhere."""

import json
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

Schema = dict[str, Any]

# These cannot be sent from the page, where a click would teach the model the example.
_WRITING_CALLS = ("give_feedback", "learn", "receive_event")


def describe_calls(openapi: Schema) -> list[dict[str, Any]]:
    models = openapi["components"]["schemas"]
    calls = []
    for path, methods in openapi["paths"].items():
        for method, call in methods.items():
            media_type, body = _content(call.get("requestBody", {}))
            status, reply = next(iter(call["responses"].items()))
            parameters = [
                _field(each["name"], each["schema"], each["required"], models)
                for each in call.get("parameters", [])
            ]
            calls.append(
                {
                    "id": call["operationId"],
                    "group": call["tags"][0],
                    "method": method.upper(),
                    "path": path,
                    "description": call["description"],
                    "can_send": call["operationId"] not in _WRITING_CALLS,
                    "media_type": media_type,
                    "example": _example(_resolved(body, models), media_type),
                    "takes": [*parameters, *_fields(body, models)],
                    "status": status,
                    "gives": list(_fields(_content(reply)[1], models)),
                }
            )
    return calls


def _content(message: Schema) -> tuple[str, Schema]:
    forms = ((name, form["schema"]) for name, form in message.get("content", {}).items())
    return next(forms, ("", {}))


def _resolved(schema: Schema, models: dict[str, Schema]) -> Schema:
    """Without the reference to a model, or the choice of null."""
    schema = schema.get("anyOf", [schema])[0]
    return models[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema


def _fields(schema: Schema, models: dict[str, Schema], prefix: str = "") -> Iterator[Schema]:
    """Every field at any depth, named as in `posts[].title`."""
    schema = _resolved(schema, models)
    if "items" in schema:
        yield from _fields(schema["items"], models, f"{prefix}[]")
    for name, field in schema.get("properties", {}).items():
        path = f"{prefix}.{name}" if prefix else name
        yield _field(path, field, name in schema.get("required", ()), models)
        yield from _fields(field, models, path)


def _field(name: str, schema: Schema, required: bool, models: dict[str, Schema]) -> Schema:
    resolved = _resolved(schema, models)
    kind = resolved["type"]
    if "items" in resolved:
        kind = f"list of {_resolved(resolved['items'], models)['type']}s"
    return {"name": name, "type": kind, "required": required, "note": schema.get("description", "")}


def _example(body: Schema, media_type: str) -> str:
    example = body.get("examples", [[]])[0]
    return json.dumps(example, indent=2) if media_type.endswith("json") else urlencode(example)
