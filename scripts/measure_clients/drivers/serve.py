"""What the Python drivers share: the line protocol, and the application's side of a conversation.

A driver reads a job on each line of stdin: {"url", "key", "api", "route", "body", "follow",
"helper"}, with the body in OpenAI's terms. It makes that request as its SDK's documentation would:
with the named helper, or else with a plain call. It answers any tool calls in a second turn. Then
it writes {"turns": [what the application got, ...]}, with "error" if something was raised, or
"unsupported" if the SDK has no way to ask. The Node drivers do the same.
"""

import copy
import json
import os
import sys
from typing import Literal, Union

import pydantic

TOOL_RESULT = "ok"
FOLLOW_UP = "Say it again."
_SCALARS = {"string": str, "integer": int, "number": float, "boolean": bool, "null": None}


class Unsupported(Exception):
    pass


def serve(**apis):
    """Each API is a generator of turns, so that the turns before an error are kept."""
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # SDKs print
    for line in sys.stdin:
        job, answer = json.loads(line), {"turns": []}
        try:
            if job["api"] not in apis:
                raise Unsupported
            answer["turns"].extend(apis[job["api"]](job))
        except Unsupported:
            answer["unsupported"] = True
        except Exception as error:
            status = getattr(error, "status_code", None)
            answer["error"] = {
                "type": type(error).__name__,
                "message": str(error),
                "status": status,
            }
        print(json.dumps(answer, default=repr), file=answers, flush=True)


def converse(ask, job):
    """Chat, in OpenAI's shape. `ask` gives a completion and its streamed text."""
    body = job["body"]
    completion, shown = ask(body)
    yield chat_turn(completion, shown)
    choice = completion.choices[0]
    if choice.message.tool_calls and choice.finish_reason != "length":
        results = [
            {"role": "tool", "tool_call_id": call.id, "content": TOOL_RESULT}
            for call in choice.message.tool_calls
        ]
        yield chat_turn(
            *ask({**unforced(body), "messages": [*body["messages"], choice.message, *results]})
        )


def chat_turn(completion, shown):
    choice = completion.choices[0]
    text, parsed = choice.message.content, getattr(choice.message, "parsed", None)
    logprobs = getattr(getattr(choice, "logprobs", None), "content", None)
    return {
        "role": choice.message.role,
        "text": text,
        "shown": shown,
        "calls": [
            call_of(call.id, call.function.name, call.function.arguments)
            for call in choice.message.tool_calls or ()
        ],
        "finish": choice.finish_reason,
        "parsed": parsed.model_dump() if parsed else json_in(text),
        "choices": [other.index for other in completion.choices],
        "logprobs": logprobs
        and [[entry.logprob, len(entry.top_logprobs or ())] for entry in logprobs],
        "usage": counts(completion, "prompt_tokens", "completion_tokens", "total_tokens"),
    }


def respond(ask, job):
    """The same for Responses, where a conversation may also go on by the first response's id."""
    body = job["body"]
    response, shown = ask(body)
    yield response_turn(response, shown)
    results = [
        {"type": "function_call_output", "call_id": item.call_id, "output": TOOL_RESULT}
        for item in response.output
        if item.type == "function_call"
    ]
    if results:
        given = (
            [{"role": "user", "content": body["input"]}]
            if isinstance(body["input"], str)
            else body["input"]
        )
        yield response_turn(*ask({**unforced(body), "input": [*given, *response.output, *results]}))
    elif job["follow"]:
        yield response_turn(*ask({**body, "input": FOLLOW_UP, "previous_response_id": response.id}))


def response_turn(response, shown):
    calls = [item for item in response.output if item.type == "function_call"]
    return {
        "text": response.output_text,
        "parsed": json_in(response.output_text),
        "shown": shown,
        "calls": [call_of(call.call_id, call.name, call.arguments) for call in calls],
        "finish": response.status,
        "usage": counts(response, "input_tokens", "output_tokens", "total_tokens"),
    }


def completion_turn(parts):
    """A legacy completion, or the chunks of one."""
    choices = [part.choices[0] for part in parts if part.choices or len(parts) == 1]
    logprobs = getattr(choices[0], "logprobs", None) if choices else None
    usages = [counts(part, "prompt_tokens", "completion_tokens", "total_tokens") for part in parts]
    return {
        "text": "".join(choice.text or "" for choice in choices),
        "finish": next(
            (choice.finish_reason for choice in reversed(choices) if choice.finish_reason), None
        ),
        "logprobs": logprobs
        and [getattr(logprobs, name, None) for name in ("tokens", "token_logprobs")],
        "usage": next(filter(None, reversed(usages)), None),
    }


def json_in(text):
    """What an application gets when it parses the text itself."""
    try:
        return json.loads(text)
    except (TypeError, ValueError):
        return None


def call_of(identity, name, arguments):
    try:
        return {"id": identity, "name": name, "arguments": json.loads(arguments)}
    except (TypeError, ValueError):
        return {"id": identity, "name": name, "invalid": True}


def counts(holder, *names):
    usage = getattr(holder, "usage", None)
    return usage and [getattr(usage, name, None) for name in names]


def unforced(body):
    return {name: value for name, value in body.items() if name != "tool_choice"}


def with_model_class(body):
    """The body with its JSON Schema as a Pydantic model, as the helpers take it."""
    described = body.get("response_format", {}).get("json_schema")
    # The helpers refuse a schema beside tools that are not strict.
    if not described or "tools" in body:
        return body
    return {**body, "response_format": model_class(described)}


def model_class(described):
    schema = described["schema"]
    model = _annotation(schema, schema, described["name"])
    model.model_json_schema = lambda **_: copy.deepcopy(schema)
    return model


def _annotation(schema, root, name):
    if "$ref" in schema:
        return _annotation(root["$defs"][schema["$ref"].rpartition("/")[2]], root, name)
    if "enum" in schema:
        return Literal[tuple(schema["enum"])]
    if "anyOf" in schema:
        return Union[tuple(_annotation(option, root, name) for option in schema["anyOf"])]  # noqa: UP007
    if schema["type"] == "array":
        return list[_annotation(schema["items"], root, name)]
    if schema["type"] == "object":
        fields = {
            key: (_annotation(value, root, key), ...) for key, value in schema["properties"].items()
        }
        return pydantic.create_model(name, **fields)
    return _SCALARS[schema["type"]]
