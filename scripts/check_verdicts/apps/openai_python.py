"""Small applications on openai-python, written as its README and guides show them.

Each line of input is a task (see ../applications.py). Each line of output has what every
application saw, or the exception that ended it.
"""

import json
import sys

import openai
from pydantic import BaseModel, ConfigDict


class Forecast(BaseModel):
    model_config = ConfigDict(extra="forbid")
    degrees: int
    raining: bool


WEATHER = {
    "type": "function",
    "function": {
        "name": "get_weather",
        "description": "Get the weather for a city",
        "parameters": {
            "type": "object",
            "properties": {"city": {"type": "string"}},
            "required": ["city"],
            "additionalProperties": False,
        },
    },
}
WITH_USAGE = {"stream_options": {"include_usage": True}}


def user(text):
    return [{"role": "user", "content": text}]


def as_messages(example):
    called = {"name": "get_weather", "arguments": json.dumps(example["place"])}
    call = {"id": example["id"], "type": "function", "function": called}
    return [
        *user(example["order"]),
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": example["id"], "content": "Sunny"},
        {"role": "assistant", "content": "It is sunny."},
    ]


def streamed_chat(client, options, task):
    text = ""
    finish = None
    stream = client.chat.completions.create(
        messages=user(task["chat"]), stream=True, **WITH_USAGE, **options
    )
    for chunk in stream:
        if chunk.choices:
            text += chunk.choices[0].delta.content or ""
            finish = chunk.choices[0].finish_reason or finish
    return {"text": text, "finish": finish}


def streamed_chat_with_helper(client, options, task):
    with client.chat.completions.stream(
        messages=user(task["chat"]), **WITH_USAGE, **options
    ) as stream:
        shown = "".join(event.delta for event in stream if event.type == "content.delta")
        choice = stream.get_final_completion().choices[0]
    return {
        "text": choice.message.content,
        "shown": shown,
        "role": choice.message.role,
        "finish": choice.finish_reason,
    }


def plain_turn(client, request):
    choice = client.chat.completions.create(**request).choices[0]
    return choice.message.to_dict(), choice.finish_reason


def streamed_turn(client, request):
    text = ""
    calls = {}
    finish = None
    for chunk in client.chat.completions.create(stream=True, **WITH_USAGE, **request):
        if not chunk.choices:
            continue
        delta = chunk.choices[0].delta
        text += delta.content or ""
        finish = chunk.choices[0].finish_reason or finish
        for part in delta.tool_calls or []:
            if part.index not in calls:
                calls[part.index] = {"id": "", "name": "", "arguments": ""}
            call = calls[part.index]
            call["id"] = part.id or call["id"]
            if part.function:
                call["name"] = part.function.name or call["name"]
                call["arguments"] += part.function.arguments or ""
    message = {"role": "assistant", "content": text or None}
    if calls:
        message["tool_calls"] = [
            {"id": call.pop("id"), "type": "function", "function": call} for call in calls.values()
        ]
    return message, finish


def streamed_turn_with_helper(client, request):
    with client.chat.completions.stream(**WITH_USAGE, **request) as stream:
        choice = stream.get_final_completion().choices[0]
    return choice.message.to_dict(), choice.finish_reason


def tool_loop(take_turn):
    def run(client, options, task):
        messages = [one for example in task["examples"] for one in as_messages(example)]
        messages += user(task["tools"])
        calls = []
        for _ in range(task["turns"]):
            request = {"messages": messages, "tools": [WEATHER], **options}
            message, finish = take_turn(client, request)
            if finish != "tool_calls":
                return {"text": message.get("content"), "calls": calls, "finish": finish}
            messages.append(message)
            for call in message["tool_calls"]:
                if call["function"]["name"] != "get_weather":
                    raise LookupError("no such tool")
                calls.append(json.loads(call["function"]["arguments"]))
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": "Sunny"})
        return {"text": "", "calls": calls, "finish": "tool_calls"}

    return run


def structured(client, options, task):
    schema = {"name": "forecast", "schema": Forecast.model_json_schema(), "strict": True}
    choice = client.chat.completions.create(
        messages=user(task["object"]),
        response_format={"type": "json_schema", "json_schema": schema},
        **options,
    ).choices[0]
    forecast = Forecast.model_validate_json(choice.message.content, strict=True)
    return {"object": forecast.model_dump(), "finish": choice.finish_reason}


def structured_with_helper(client, options, task):
    choice = client.chat.completions.parse(
        messages=user(task["object"]), response_format=Forecast, **options
    ).choices[0]
    return {"object": choice.message.parsed.model_dump(), "finish": choice.finish_reason}


APPLICATIONS = {
    "streaming": {"plain": streamed_chat, "helper": streamed_chat_with_helper},
    "tool-loop": {"plain": tool_loop(plain_turn)},
    "streamed-tool-loop": {
        "plain": tool_loop(streamed_turn),
        "helper": tool_loop(streamed_turn_with_helper),
    },
    "structured-output": {"plain": structured, "helper": structured_with_helper},
}


def attempt(application, task):
    options = {"model": task["model"], "max_tokens": task["max_tokens"], "temperature": 0}
    try:
        with openai.OpenAI(
            base_url=task["url"], api_key=task["key"], max_retries=task["retries"]
        ) as client:
            return application(client, options, task)
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}


for line in sys.stdin:
    task = json.loads(line)
    seen = {
        capability: {style: attempt(application, task) for style, application in styles.items()}
        for capability, styles in APPLICATIONS.items()
    }
    print(json.dumps(seen, default=repr), flush=True)
