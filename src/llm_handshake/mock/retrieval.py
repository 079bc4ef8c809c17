"""POST /embeddings, and reranking in the Cohere shape."""

from __future__ import annotations

import base64
import hashlib
import math
import re
import struct

from .fields import integer, invalid, one_of, optional, required, texts
from .generation import check_context, count_tokens, tokenize
from .messages import Json, Reply, Request, new_id
from .models import chosen_model

DIMENSIONS = 256
_MEAN_BYTE = 127.49  # taken from each byte of a hash, so that directions centre on zero


def embed(request: Request) -> Reply:
    body = request.body
    model = chosen_model(body, "embedding")
    inputs = texts(body, "input")
    if not all(inputs):
        raise invalid("input", "no empty string")
    tokens = sum(map(count_tokens, inputs))
    check_context(tokens, "input")
    size = integer(body, "dimensions", 1, DIMENSIONS, default=DIMENSIONS)
    packed = one_of(body, "encoding_format", ("float", "base64"), "float") == "base64"
    data = []
    for index, text in enumerate(inputs):
        vector = _vector(text, size)
        embedding = pack(vector) if packed else vector
        data.append({"object": "embedding", "index": index, "embedding": embedding})
    usage = {"prompt_tokens": tokens, "total_tokens": tokens}
    return Reply({"object": "list", "data": data, "model": model, "usage": usage})


def pack(vector: list[float]) -> str:
    return base64.b64encode(struct.pack(f"<{len(vector)}f", *vector)).decode()


def _vector(text: str, size: int) -> list[float]:
    """The text and each word hash to a direction. In their sum, shared words bring texts closer."""
    words = [text, *(token.strip().lower() for token in tokenize(text))]
    directions = [hashlib.shake_128(word.encode(errors="replace")).digest(size) for word in words]
    vector = [sum(column) - _MEAN_BYTE * len(words) for column in zip(*directions, strict=True)]
    length = math.hypot(*vector) or 1.0
    return [round(value / length, 8) for value in vector]


def rerank(request: Request) -> Reply:
    body = request.body
    model = chosen_model(body, "rerank", "reranking")
    query = required(body, "query", str)
    documents = _documents(body)
    top_n = integer(body, "top_n", 1)
    with_text = optional(body, "return_documents", bool)
    query_words = _words(query)
    results = []
    for index, text in enumerate(documents):
        result: Json = {"index": index, "relevance_score": _overlap(query_words, _words(text))}
        if with_text:
            result["document"] = {"text": text}
        results.append(result)
    results.sort(key=lambda result: -result["relevance_score"])
    tokens = count_tokens(query) * len(documents) + sum(map(count_tokens, documents))
    usage = {"prompt_tokens": tokens, "total_tokens": tokens}
    ranking = {"id": new_id("rerank-"), "model": model, "results": results[:top_n], "usage": usage}
    return Reply(ranking)


def _documents(body: Json) -> list[str]:
    documents = []
    for document in required(body, "documents", list):
        if isinstance(document, dict):
            documents.append(required(document, "text", str))
        else:
            documents.append(document)
    if not all(isinstance(document, str) for document in documents):
        raise invalid("documents", "strings, or objects with a 'text'", "invalid_type")
    return documents


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def _overlap(query: set[str], document: set[str]) -> float:
    """From 0 to 1. The 0.1 breaks ties between documents that share no word with the query."""
    shared = len(query & document)
    return round((shared + 0.1) / (len(query | document) + 0.1), 6)
