"""openai-python: create(), and the parse() and stream() helpers."""

import openai
from by_hand import join_chunks, join_events
from serve import completion_turn, converse, counts, model_class, respond, serve, with_model_class

HTTP = openai.DefaultHttpxClient()  # shared, because making one loads every CA certificate


def connect(job):
    return openai.OpenAI(base_url=job["url"], api_key=job["key"], max_retries=0, http_client=HTTP)


def chat(job):
    completions = connect(job).chat.completions

    def create(body):
        reply = completions.create(**body)
        return join_chunks(reply, body) if body.get("stream") else (reply, None)

    def parse(body):
        return completions.parse(**with_model_class(without_stream(body))), None

    def stream(body):
        with completions.stream(**with_model_class(without_stream(body))) as events:
            shown = "".join(event.delta for event in events if event.type == "content.delta")
            try:
                return events.get_final_completion(), shown
            except openai.LengthFinishReasonError as cut:  # how this helper reports the token limit
                return cut.completion, shown

    return converse({"": create, ".parse()": parse, ".stream()": stream}[job["helper"]], job)


def responses(job):
    api = connect(job).responses

    def create(body):
        reply = api.create(**body)
        return join_events(reply) if body.get("stream") else (reply, None)

    def parse(body):
        return api.parse(**with_text_format(body)), None

    def stream(body):
        with api.stream(**with_text_format(body)) as helper:
            response, shown = join_events(helper)
            if response.status == "incomplete":  # get_final_response() knows only "completed"
                return response, shown
            return helper.get_final_response(), shown

    return respond({"": create, ".parse()": parse, ".stream()": stream}[job["helper"]], job)


def without_stream(body):
    return {name: value for name, value in body.items() if name != "stream"}


def with_text_format(body):
    body = without_stream(body)
    if "schema" in body.get("text", {}).get("format", {}):
        body["text_format"] = model_class(body.pop("text")["format"])
    return body


def completions(job):
    reply = connect(job).completions.create(**job["body"])
    yield completion_turn(list(reply) if job["body"].get("stream") else [reply])


def embeddings(job):
    reply = connect(job).embeddings.create(**job["body"])
    yield {
        "vectors": [item.embedding for item in reply.data],
        "usage": counts(reply, "prompt_tokens"),
    }


def models(job):
    yield {"models": [entry.id for entry in connect(job).models.list()]}


def model(job):
    yield {"models": [connect(job).models.retrieve(job["route"].removeprefix("/models/")).id]}


serve(
    chat=chat,
    responses=responses,
    completions=completions,
    embeddings=embeddings,
    models=models,
    model=model,
)
