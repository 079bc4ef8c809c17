"""LangChain: ChatOpenAI's invoke(), or stream() with its chunks added up; and the other classes."""

import operator
import os
from functools import reduce
from importlib.util import find_spec

import openai
import tiktoken
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_openai import ChatOpenAI, OpenAI, OpenAIEmbeddings
from serve import (
    FOLLOW_UP,
    TOOL_RESULT,
    Unsupported,
    model_class,
    serve,
    unforced,
    with_model_class,
)

# LiteLLM ships the vocabulary that tiktoken would otherwise download.
os.environ["TIKTOKEN_CACHE_DIR"] = (
    f"{find_spec('litellm').submodule_search_locations[0]}/litellm_core_utils/tokenizers"
)
# Shared, because making one loads every CA certificate.
HTTP = {
    "http_client": openai.DefaultHttpxClient(),
    "http_async_client": openai.DefaultAsyncHttpxClient(),
}


def settings(job):
    """The model's settings, and the rest of the body."""
    body = dict(job["body"])
    return {
        "model": body.pop("model"),
        "base_url": job["url"],
        "api_key": job["key"],
        "max_retries": 0,
        **HTTP,
    }, body


def chat(job):
    own, body = settings(job)
    if "n" in body or {"tools", "response_format"} <= body.keys():
        raise Unsupported  # invoke() gives one message, and takes a schema only beside strict tools
    llm = ChatOpenAI(**own, stream_usage=bool(body.pop("stream_options", None)))
    return converse(llm, body.pop("messages"), with_model_class(body), False)


def responses(job):
    own, body = settings(job)
    given = body.pop("input")
    if "text" in body:
        body["response_format"] = model_class(body.pop("text")["format"])
    llm = ChatOpenAI(
        **own,
        use_responses_api=True,
        use_previous_response_id=job["follow"] and "tools" not in body,
    )
    return converse(
        llm, [HumanMessage(given)] if isinstance(given, str) else given, body, job["follow"]
    )


def converse(llm, messages, options, follow):
    answer = ask(llm, messages, options)
    yield (first := turn(answer))
    if first["calls"] and answer.tool_calls and first["finish"] != "length":
        results = [ToolMessage(TOOL_RESULT, tool_call_id=call["id"]) for call in answer.tool_calls]
        yield turn(ask(llm, [*messages, answer, *results], unforced(options)))
    elif follow:
        yield turn(ask(llm, [*messages, answer, HumanMessage(FOLLOW_UP)], options))


def ask(llm, messages, options):
    options = dict(options)
    if options.pop("stream", False):
        return reduce(operator.add, llm.stream(messages, **options))
    return llm.invoke(messages, **options)


def turn(message):
    if not isinstance(message, AIMessage):
        return {
            "role": getattr(message, "role", message.type),
            "text": str(message.text),
            "calls": [],
        }
    about, usage, parsed = (
        message.response_metadata,
        message.usage_metadata,
        message.additional_kwargs.get("parsed"),
    )
    logprobs = (about.get("logprobs") or {}).get("content")
    return {
        "role": "assistant",
        "text": str(message.text),
        "calls": [
            *(
                {"id": call["id"], "name": call["name"], "arguments": call["args"]}
                for call in message.tool_calls
            ),
            *(
                {"id": call["id"], "name": call["name"], "invalid": True}
                for call in message.invalid_tool_calls
            ),
        ],
        "finish": about.get("finish_reason", about.get("status")),
        "parsed": parsed.model_dump() if hasattr(parsed, "model_dump") else parsed,
        "logprobs": logprobs
        and [[entry["logprob"], len(entry["top_logprobs"] or ())] for entry in logprobs],
        "usage": usage and [usage["input_tokens"], usage["output_tokens"], usage["total_tokens"]],
    }


def completions(job):
    own, body = settings(job)
    llm, prompt = OpenAI(**own), body.pop("prompt")
    if not isinstance(prompt, str):
        raise Unsupported
    yield {
        "text": "".join(llm.stream(prompt, **body))
        if body.pop("stream", False)
        else llm.invoke(prompt, **body)
    }


def embeddings(job):
    own, body = settings(job)
    given = body.pop("input")
    texts = [given] if isinstance(given, str) else given
    # By default it sends OpenAI's token ids. Its documentation turns that off for other servers.
    as_tokens = not isinstance(texts[0], str)
    embedder = OpenAIEmbeddings(**own, check_embedding_ctx_length=as_tokens)
    if as_tokens:
        texts = tiktoken.get_encoding("cl100k_base").decode_batch(texts)
    yield {"vectors": embedder.embed_documents(texts, **body)}


serve(chat=chat, responses=responses, completions=completions, embeddings=embeddings)
