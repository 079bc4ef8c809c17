"""Validates values against OpenAI's OpenAPI document."""

import functools
import json
import os
import re
import unittest
from importlib.util import find_spec
from pathlib import Path

needs_document = unittest.skipUnless(
    os.environ.get("OPENAI_OPENAPI") and find_spec("jsonschema"),
    "needs jsonschema and OPENAI_OPENAPI",
)


def _allow_null(node):
    """OpenAPI 3.0's `nullable` means nothing to a JSON Schema validator."""
    if node.get("nullable") is not True:
        return node
    return {
        "anyOf": [
            {key: value for key, value in node.items() if key != "nullable"},
            {"type": "null"},
        ]
    }


def _any_of(node):
    """The document's `oneOf` options overlap, so that even its own examples would match two."""
    if isinstance(node.get("oneOf"), list) and "anyOf" not in node:
        node["anyOf"] = node.pop("oneOf")
    return node


@functools.cache
def document():
    text = Path(os.environ["OPENAI_OPENAPI"]).read_text(encoding="utf-8")
    return json.loads(text, object_hook=lambda node: _allow_null(_any_of(node)))


def operation(method, route):
    """The document's entry for a route, or None if OpenAI has no such route."""
    paths = document()["paths"]
    patterns = (path for path in paths if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", path), route))
    return paths.get(route if route in paths else next(patterns, None), {}).get(method.lower())


def component(name):
    return {"$ref": f"#/components/schemas/{name}"}


def problems(value, schema):
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match

    validator = Draft202012Validator({**schema, "components": document()["components"]})
    errors = (best_match([error]) for error in validator.iter_errors(value))
    return [f"{error.json_path}: {error.message[:200]}" for error in errors]
