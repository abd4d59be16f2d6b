"""The OpenAPI document, built from the operations and the classes that their handlers read and return."""

import inspect
from collections.abc import Sequence
from http import HTTPStatus
from importlib.metadata import version
from types import NoneType
from typing import Any

import msgspec

from daemon.web.api import problem
from daemon.web.api.operation import ANSWER_SECONDS, MAX_BODY, MAX_PAGE, PREFIX, Operation
from nursery_tasks.files.document import Document

Json = dict[str, Any]

DOCUMENT_PATH = "/openapi.json"
IDEMPOTENCY_KEY = "^[!-~]([ -~]{0,253}[!-~])?$"

_REFERENCE = "#/components/schemas/{name}"
_PROBLEMS = {
    401: "There is no key, or it is unknown or revoked.",
    403: "The key may not do this.",
    404: "There is no such thing, or it is another client's.",
    422: "The request cannot be carried out as it is. Nothing was changed.",
    429: "Too many requests. Wait for the seconds in Retry-After.",
    503: "The daemon or its database is away. Try again.",
}
_BODY_PROBLEMS = {400: "The body is not JSON.", 413: "The body is too large."}


def describe(operations: Sequence[Operation]) -> Json:
    kinds = [problem.ProblemDetails]
    for operation in operations:
        kinds += [
            *operation.parts.values(),
            *(one for one in operation.answers if one not in (Document, NoneType)),
        ]
    references, schemas = msgspec.json.schema_components(kinds, ref_template=_REFERENCE)
    reference_of = dict(zip(kinds, references, strict=True))
    paths: Json = {}
    for operation in operations:
        paths.setdefault(operation.path, {})[operation.method.lower()] = _operation(
            operation, reference_of, schemas
        )
    for kind in {kind for one in operations for part, kind in one.parts.items() if part != "body"}:
        del schemas[_name(reference_of[kind])]
    limits = (
        f"A body may be {MAX_BODY >> 20} MB and a page {MAX_PAGE:,} items. An answer comes within "
        f"{ANSWER_SECONDS} seconds. Each key may make HTTP_REQUESTS_PER_MINUTE requests a minute."
    )
    return {
        "openapi": "3.1.0",
        "info": {"title": "Leadline", "version": version("leadline"), "description": limits},
        "servers": [{"url": PREFIX}],
        "security": [{"key": []}],
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
    }


def _operation(operation: Operation, reference_of: dict[Any, Json], schemas: Json) -> Json:
    summary, _, more = (inspect.getdoc(operation.handler) or "").partition("\n")
    described: Json = {
        "operationId": operation.handler.__name__,
        "tags": [operation.path.split("/")[1]],
        "summary": summary,
        "description": f"{more} {'''Needs an operator's key.''' if operation.operator_only else ''}".strip(),
        "parameters": [],
        "responses": _responses(operation, reference_of),
    }
    for part, kind in operation.parts.items():
        schema = schemas[_name(reference_of[kind])]
        if part == "body":
            _close(reference_of[kind], schemas)
            content = {"application/json": {"schema": reference_of[kind]}}
            described["requestBody"] = {"required": bool(schema["required"]), "content": content}
        else:
            described["parameters"] += [
                {"name": name, "in": part, "required": name in schema["required"]} | _parameter(one)
                for name, one in schema["properties"].items()
            ]
    if operation.idempotent:
        described["parameters"].append(
            {
                "name": "Idempotency-Key",
                "in": "header",
                "description": "Any text that is new for each request. A repeat with it does nothing twice.",
                "schema": {"type": "string", "pattern": IDEMPOTENCY_KEY},
            }
        )
    return described


def _parameter(schema: Json) -> Json:
    """A parameter is left out, never null."""
    plain = {name: value for name, value in schema.items() if name != "anyOf" and value is not None}
    plain |= next((one for one in schema.get("anyOf", ()) if one != {"type": "null"}), {})
    return {"description": plain.pop("description", ""), "schema": plain}


def _responses(operation: Operation, reference_of: dict[Any, Json]) -> Json:
    responses: Json = {}
    for kind in operation.answers:
        status = operation.status_of(kind)
        response = responses.setdefault(str(status), {"description": HTTPStatus(status).phrase})
        if kind is Document:
            response["content"] = {"*/*": {"schema": {"type": "string", "format": "binary"}}}
        elif kind is not NoneType:
            answer = response.setdefault("content", {}).setdefault("application/json", {})
            earlier = answer.get("schema")
            answer["schema"] = {"anyOf": [earlier, reference_of[kind]]} if earlier else reference_of[kind]
    problems = _PROBLEMS | (_BODY_PROBLEMS if "body" in operation.parts else {}) | dict(operation.problems)
    content = {problem.MEDIA_TYPE: {"schema": reference_of[problem.ProblemDetails]}}
    return responses | {
        str(status): {"description": problems[status], "content": content} for status in sorted(problems)
    }


def _close(schema: object, schemas: Json) -> None:
    """Says of every record in a body that unknown fields are refused."""
    if isinstance(schema, dict):
        if "$ref" in schema:
            _close(schemas[_name(schema)], schemas)
        if "properties" in schema:
            schema["additionalProperties"] = False
        schema = list(schema.values())
    for part in schema if isinstance(schema, list) else ():
        _close(part, schemas)


def _name(reference: Json) -> str:
    return str(reference["$ref"].rpartition("/")[2])
