"""LiteLLM as a library, with the openai/ provider. Its helper is stream_chunk_builder()."""

import litellm
import openai
from by_hand import join_chunks
from serve import completion_turn, converse, counts, respond, serve

litellm.suppress_debug_info = True
# Shared, because making one loads every CA certificate.
litellm.client_session = openai.DefaultHttpxClient()


def call(function, job, body):
    addressed = {**body, "model": f"openai/{body['model']}"}
    return function(**addressed, api_base=job["url"], api_key=job["key"], max_retries=0)


def chat(job):
    def ask(body):
        reply = call(litellm.completion, job, body)
        if not body.get("stream"):
            return reply, None
        if not job["helper"]:
            return join_chunks(reply, body)
        chunks = list(reply)
        shown = "".join(chunk.choices[0].delta.content or "" for chunk in chunks if chunk.choices)
        whole = litellm.stream_chunk_builder(chunks, messages=body["messages"])
        if "stream_options" not in body:
            whole.usage = None  # its own estimate
        return whole, shown

    return converse(ask, job)


def responses(job):
    def ask(body):
        if not isinstance(body["input"], str):
            items = [
                item if isinstance(item, dict) else item.model_dump(exclude_none=True)
                for item in body["input"]
            ]
            body = {**body, "input": items}
        reply = call(litellm.responses, job, body)
        if not body.get("stream"):
            return reply, None
        events = list(reply)
        shown = "".join(
            event.delta for event in events if event.type == "response.output_text.delta"
        )
        return reply.completed_response.response, shown

    return respond(ask, job)


def completions(job):
    reply = call(litellm.text_completion, job, job["body"])
    yield completion_turn(list(reply) if job["body"].get("stream") else [reply])


def embeddings(job):
    # For a model that it does not know, it sends dimensions only if told to.
    reply = call(litellm.embedding, job, {**job["body"], "allowed_openai_params": ["dimensions"]})
    yield {
        "vectors": [item["embedding"] for item in reply.data],
        "usage": counts(reply, "prompt_tokens"),
    }


serve(chat=chat, responses=responses, completions=completions, embeddings=embeddings)
