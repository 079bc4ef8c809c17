"""A reply that OpenAI's document forbids raises a finding, unless it is listed here with why."""

import functools
import re
import sys
import unittest
from collections import Counter

from ..hostile.mutations import mutations
from ..hostile.replay import documents, findings_with, healthy
from .openapi import component, document, needs_document, operation

# Patterns of "kind: path change", by reason.
UNREPORTED = {
    "required, but null or empty at OpenAI and mostly left out; clients read it as null": (
        r".*\b(refusal|logprobs|bytes|message\.content|logprobs\.content) absent",
        r".*\b(param|code|strict|parameters) absent",
        r".* stream: choices\[]\.finish_reason absent",
        r".*: choices\[]\.logprobs object",  # which is an object without content
    ),
    "optional, and null in place of absent is how servers built on typed models leave it out": (
        r".*(_tokens_details|logprobs|text_offset|function\.arguments) null",
        r".*(\.status|(item|output\[])\.content) null",
        r"response.*[ .]text(\.format)? null",
    ),
    "new in the document, and missing from OpenAI's own earlier replies": (
        r".*\.cache_write_tokens (absent|null)",
        r"response\.function_call_arguments\.done: name (absent|null)",
    ),
    "null is how the first token of an echo, and a probability of zero, are written": (
        r"completions: .*_logprobs\[].* null",
    ),
    "an echo of the request, which no client acts on": (
        r"response.*[ .](text\.format\.(name|schema)|tool_choice\.name) (absent|null)",
        r"response.*[ .]metadata\.\w+ \w+",
        r"response.*[ .](temperature|top_p) integer",  # the right type, out of range
    ),
    "media routes are held to the member that they exist to return; the rest may be left out": (
        r"/.* (absent|null)",
        # Any number, since other video APIs differ here.
        r"/videos: (seconds|progress|\w+_at) (integer|fraction)",
    ),
}
_PATTERNS = [pattern for patterns in UNREPORTED.values() for pattern in patterns]


def schema_of(step, event):
    """None where OpenAI has no such route."""
    reply = healthy()[step]
    request = reply.exchange.request
    if reply.refused:
        return component("ErrorResponse")
    if reply.streamed and reply.api.name == "responses":
        return event_schemas().get(documents(reply)[event]["type"])
    if reply.streamed and reply.api.name == "chat":
        return component("CreateChatCompletionStreamResponse")
    described = operation(request.method, request.route)
    return described and described["responses"]["200"]["content"]["application/json"]["schema"]


@functools.cache
def event_schemas():
    schemas = document()["components"]["schemas"]
    options = schemas["ResponseStreamEvent"]["anyOf"]
    return {
        schemas[option["$ref"].split("/")[-1]]["properties"]["type"]["enum"][0]: option
        for option in options
    }


@functools.cache
def faults_in(step, event):
    """A function from a value to the places where it breaks the schema of this reply or event."""
    from jsonschema import Draft202012Validator

    validator = Draft202012Validator(
        {**(schema_of(step, event) or {}), "components": document()["components"]}
    )
    return lambda value: {
        (error.json_path, error.validator) for error in validator.iter_errors(value)
    }


@functools.cache
def usual(step, event):
    """The faults and codes of the unchanged reply. The document has no legacy chunk schema."""
    reply = healthy()[step]
    return faults_in(step, event)(documents(reply)[event]), {
        finding.code for finding in findings_with(step, reply)
    }


@needs_document
class MutationTests(unittest.TestCase):
    def test_what_the_document_forbids_is_found_or_listed(self):
        counts, used, missed = Counter(), set(), {}
        for mutation in mutations(each_place_once=True):
            faults, codes = usual(mutation.step, mutation.event)
            counts["tried"] += 1
            if faults_in(mutation.step, mutation.event)(mutation.document) <= faults:
                continue
            counts["forbidden"] += 1
            name = f"{mutation.place} {mutation.change}"
            if {finding.code for finding in mutation.findings()} - codes:
                counts["caught"] += 1
            elif listed := next(
                (pattern for pattern in _PATTERNS if re.fullmatch(pattern, name)), None
            ):
                counts["listed"] += 1
                used.add(listed)
            else:
                missed.setdefault(mutation.place, []).append(mutation.change)
        print(f"mutations: {dict(counts)}", file=sys.stderr)
        self.assertFalse(
            missed, "".join(f"\n{place} {' '.join(changes)}" for place, changes in missed.items())
        )
        self.assertEqual(used, set(_PATTERNS), "an entry is no longer needed")
