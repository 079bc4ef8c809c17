"""Random requests of the size and shape that coding agents send, in each dialect."""

import json

WORDS = ("read", "the", "file", "then", "change", "one", "line", "and", "run", "each", "test")
CANARY = "CANARY"


def prose(rng, size):
    words = [CANARY]
    while size > 0:
        words.append(rng.choice(WORDS))
        size -= len(words[-1]) + 1
    return " ".join(words)


def leaf(rng):
    return rng.choice(
        [
            {"type": "string"},
            {"type": "string"},
            {"type": "string"},
            {"type": "boolean"},
            {"type": "boolean", "default": True},
            {"type": "number"},
            {"type": "string", "enum": [CANARY, "fast", "slow"]},
            {"type": "string", "pattern": "[a-z]+"},
            {"type": "string", "pattern": "^[0-9]+$"},
            {"type": "string", "format": "uri"},
            {"type": "string", "format": "date-time"},
            {"type": "string", "minLength": 1, "maxLength": 50},
            {"type": "integer", "exclusiveMinimum": 0, "maximum": 9007199254740991},
            {"type": ["string", "null"]},
            {"anyOf": [{"type": "string"}, {"type": "null"}]},
            {"oneOf": [{"type": "string", "const": "all"}, {"type": "integer"}]},
            {"type": "array", "items": {"type": "string"}, "minItems": 1},
            {"$ref": "#/$defs/Place"},
        ]
    )


def object_schema(rng, depth=0, strict=False):
    properties = {}
    for index in range(rng.randint(1, 3 if depth else 8)):
        nested = depth < 2 and rng.random() < 0.12
        schema = object_schema(rng, depth + 1, strict) if nested else leaf(rng)
        schema["description"] = prose(rng, rng.randint(20, 200))
        properties[f"{rng.choice(WORDS)}_{index}"] = schema
    schema = {"type": "object", "properties": properties}
    schema["required"] = [name for name in properties if strict or rng.random() < 0.5]
    if strict or rng.random() < 0.5:
        schema["additionalProperties"] = False
    return schema


def functions(rng):
    made = []
    for index in range(rng.randint(8, 14)):
        strict = rng.random() < 0.15
        schema = object_schema(rng, strict=strict)
        if "$ref" in json.dumps(schema):
            schema["$defs"] = {"Place": {"type": "string"}}
        if rng.random() < 0.5:
            schema["$schema"] = "https://json-schema.org/draft/2020-12/schema"
        name = rng.choice(["run_{}"] * 8 + ["files-find{}", "mcp__" + "long_" * 10 + "{}"])
        function = {"name": name.format(index), "description": prose(rng, rng.randint(200, 3000))}
        made.append(function | {"parameters": schema} | ({"strict": True} if strict else {}))
    return made


def rounds(rng, tools):
    """Each has its calls, as (id, name, arguments), and whether the user speaks after it."""
    for index in range(rng.randint(1, 4)):
        arguments = json.dumps({"path": prose(rng, 30)})
        count = rng.choice([1, 1, 2])
        calls = [(f"call_{index}_{n}", rng.choice(tools)["name"], arguments) for n in range(count)]
        yield calls, rng.random() < 0.3


def some(rng, members):
    return {name: value for name, value in members.items() if rng.random() < 0.7}


def chat_request(rng):
    tools = functions(rng)
    parts = [{"type": "text", "text": prose(rng, 400)} for _ in range(2)]
    messages = [
        {"role": rng.choice(["system", "developer"]), "content": prose(rng, 12000)},
        {"role": "user", "content": rng.choice([prose(rng, 300), parts])},
    ]
    for calls, user_speaks in rounds(rng, tools):
        written = [
            {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}
            for call_id, name, arguments in calls
        ]
        message = {"role": "assistant", "content": rng.choice([None, "", prose(rng, 50)])}
        messages.append(message | some(rng, {"reasoning_content": prose(rng, 90)}))
        messages[-1]["tool_calls"] = written
        for call_id, _, _ in calls:
            messages.append({"role": "tool", "tool_call_id": call_id, "content": prose(rng, 900)})
        if user_speaks:
            messages.append({"role": "user", "content": prose(rng, 80)})
    forced = {"type": "function", "function": {"name": rng.choice(tools)["name"]}}
    optional = {
        "tool_choice": rng.choice(["auto", "required", forced]),
        "parallel_tool_calls": True,
        "temperature": 0.5,
        "top_p": 0.9,
        "reasoning_effort": "high",
        "store": False,
        "stream_options": {"include_usage": True},
        "user": CANARY.lower(),
        "metadata": {"session": CANARY.lower()},
        "stop": None,
    }
    tools = [{"type": "function", "function": tool} for tool in tools]
    body = {"model": "mock-chat", "max_tokens": 32000, "messages": messages, "tools": tools}
    return body | {"stream": True} | some(rng, optional)


def responses_request(rng):
    def message(role, size):
        parts = [{"type": "input_text", "text": prose(rng, size)} for _ in range(rng.randint(1, 2))]
        return {"type": "message", "role": role, "content": parts}

    tools = functions(rng)
    items = [message("developer", 2000), message("user", 300)]
    for calls, user_speaks in rounds(rng, tools):
        if rng.random() < 0.5:
            summary = [{"type": "summary_text", "text": prose(rng, 90)}]
            items.append({"type": "reasoning", "summary": summary, "encrypted_content": "c2ln"})
        for call_id, name, arguments in calls:
            call = {"type": "function_call", "call_id": call_id, "name": name}
            items.append(call | {"arguments": arguments} | some(rng, {"status": "completed"}))
        for call_id, _, _ in calls:
            result = {"type": "function_call_output", "call_id": call_id}
            items.append(result | {"output": prose(rng, 900)})
        if user_speaks:
            items.append(message("user", 80))
    forced = {"type": "function", "name": rng.choice(tools)["name"]}
    optional = {
        "tool_choice": rng.choice(["auto", "required", forced]),
        "parallel_tool_calls": True,
        "temperature": 0.5,
        "reasoning": {"effort": "high", "summary": "auto"},
        "include": ["reasoning.encrypted_content"],
        "store": False,
        "text": {"verbosity": "low"},
        "prompt_cache_key": CANARY.lower(),
        "client_metadata": {"session": CANARY.lower()},
    }
    tools = [{"type": "function", **tool} for tool in tools]
    tools += some(rng, {1: {"type": "custom", "name": "patch"}, 2: {"type": "web_search"}}).values()
    body = {"model": "mock-chat", "instructions": prose(rng, 10000), "input": items, "tools": tools}
    return body | {"max_output_tokens": 32000, "stream": True} | some(rng, optional)


def messages_request(rng):
    def text(size):
        cached = {"cache_control": {"type": "ephemeral"}} if rng.random() < 0.3 else {}
        return {"type": "text", "text": prose(rng, size)} | cached

    tools = functions(rng)
    for tool in tools:
        tool["input_schema"] = tool.pop("parameters")
    messages = [{"role": "user", "content": rng.choice([prose(rng, 300), [text(400), text(400)]])}]
    for calls, user_speaks in rounds(rng, tools):
        thought = {"type": "thinking", "thinking": "First read it.", "signature": "c2ln"}
        said = list(some(rng, {1: thought, 2: text(50)}).values())
        results = []
        for call_id, name, arguments in calls:
            call = {"type": "tool_use", "id": call_id, "name": name}
            said.append(call | {"input": json.loads(arguments)})
            result = {"type": "tool_result", "tool_use_id": call_id, "content": prose(rng, 900)}
            results.append(result | some(rng, {"is_error": False}))
        if user_speaks:
            results.append(text(80))
        messages += [{"role": "assistant", "content": said}, {"role": "user", "content": results}]
    forced = {"type": "tool", "name": rng.choice(tools)["name"]}
    optional = {
        "tool_choice": rng.choice([{"type": "auto"}, {"type": "any"}, forced]),
        "temperature": 1,
        "thinking": {"type": "adaptive"},
        "output_config": {"effort": "high"},
        "metadata": {"user_id": CANARY.lower()},
    }
    body = {"model": "mock-chat", "max_tokens": 32000, "messages": messages, "tools": tools}
    return body | {"system": [text(100), text(12000)], "stream": True} | some(rng, optional)
