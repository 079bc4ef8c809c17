"""The models that the mock serves, and the routes that list them."""

from __future__ import annotations

from urllib.parse import unquote

from ..config import MEDIA_KINDS
from .fields import required
from .messages import Json, Reply, Request, refusal

MODELS = {kind: f"mock-{kind}" for kind in ("chat", "embedding", "rerank", *MEDIA_KINDS)}


def listing(request: Request) -> Reply:
    return Reply({"object": "list", "data": [_entry(model) for model in MODELS.values()]})


def retrieve(request: Request, model: str) -> Reply:
    return Reply(_entry(_served(unquote(model))))


def chosen_model(body: Json, *kinds: str) -> str:
    """The request's model, which must be of one of the kinds."""
    model = _served(required(body, "model", str))
    if model not in [MODELS[kind] for kind in kinds]:
        message = f"The model '{model}' is not supported on this route. Use '{MODELS[kinds[0]]}'."
        raise refusal(message, param="model", code="model_not_supported")
    return model


def _served(model: str) -> str:
    if model not in MODELS.values():
        message = f"The model '{model}' does not exist."
        raise refusal(message, 404, param="model", code="model_not_found")
    return model


def _entry(model: str) -> Json:
    return {"id": model, "object": "model", "created": 1735689600, "owned_by": "llm-handshake"}
