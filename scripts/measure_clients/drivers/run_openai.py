"""openai-python: create(), parse() for a schema, and the stream() helpers."""

import openai
from serve import completion_turn, converse, counts, model_class, respond, serve, with_model_class

HTTP = openai.DefaultHttpxClient()  # shared, because making one loads every CA certificate


def connect(job):
    return openai.OpenAI(base_url=job["url"], api_key=job["key"], max_retries=0, http_client=HTTP)


def chat(job):
    completions = connect(job).chat.completions

    def ask(body):
        body = with_model_class(dict(body))
        typed = isinstance(body.get("response_format"), type)
        if not body.pop("stream", False):
            return (completions.parse if typed else completions.create)(**body), None
        with completions.stream(**body) as stream:
            shown = "".join(event.delta for event in stream if event.type == "content.delta")
            try:
                return stream.get_final_completion(), shown
            except openai.LengthFinishReasonError as cut:  # how this helper reports the token limit
                return cut.completion, shown

    return converse(ask, job)


def responses(job):
    api = connect(job).responses

    def ask(body):
        body = dict(body)
        if "text" in body:
            body["text_format"] = model_class(body.pop("text")["format"])
        if not body.pop("stream", False):
            return (api.parse if "text_format" in body else api.create)(**body), None
        with api.stream(**body) as stream:
            events = list(stream)
            shown = "".join(
                event.delta for event in events if event.type == "response.output_text.delta"
            )
            cut = [event.response for event in events if event.type == "response.incomplete"]
            return cut[0] if cut else stream.get_final_response(), shown

    return respond(ask, job)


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
