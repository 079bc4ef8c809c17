"""Faults in the model list, and in which model answers."""

from __future__ import annotations

from ...messages import ABSENT, Json, Reply, Request, refusal
from ...models import MODELS
from .. import CHAT, fault
from ..members import put
from ..rows import Rows, always

_list = Rows(__name__, "/models")
_entry = Rows(__name__, "/models/*")

_list.plain(
    "models-data-missing",
    "models_unreadable",
    "models",
    "data",
    ABSENT,
    "The list has no data member.",
)
_list.plain(
    "models-object-missing",
    "field_missing",
    "models",
    "object",
    ABSENT,
    "The list has no object member.",
)
_list.plain("models-empty", "models_empty", "models", "data", [], "The list is empty.")
_list.plain(
    "model-id-missing", "model_id_missing", "models", "data.id", ABSENT, "Entries have no id."
)
_list.plain(
    "model-id-repeated",
    "model_id_repeated",
    "models",
    "data",
    lambda data: data + data[:1],
    "One model is listed twice.",
)
_list.plain(
    "model-not-listed",
    "model_not_listed",
    "models",
    "data",
    lambda data: data[1:],
    "The chat model answers, but is not listed.",
)
_list.plain(
    "model-entry-fields-missing",
    "model_field_missing",
    "models",
    "data",
    lambda data: [{"id": entry.get("id")} for entry in data],
    "Entries have only an id.",
)
_list.plain(
    "model-created-as-string",
    "field_type",
    "models",
    "data.created",
    "2025-01-01T00:00:00Z",
    "An entry's created time is a date in a string.",
)
_list.refuses(
    "models-list-unavailable", "models_unavailable", "models chat", always, "Not found", 404
)
_entry.refuses(
    "model-lookup-missing", "model_lookup_missing", "model-lookup", always, "Not found", 404
)
_entry.plain(
    "model-lookup-differs",
    "model_mismatch",
    "model-lookup",
    "id",
    "another-model",
    "Fetching a model by its id gives another model.",
)


@fault("reply", "models_unreadable", "models", "/models")
def models_bare_array(reply: Reply, request: Request) -> None:
    """The list is a top-level array."""
    reply.body = reply.body.get("data", reply.body)


@fault("request", "unknown_model_answered", "unknown-model", CHAT)
def unknown_model_answered(body: Json, request: Request) -> None:
    """A model that is not served is answered by the one that is loaded."""
    if body.get("model") not in MODELS.values():
        body["model"] = MODELS["chat"]


@fault("request", "model_rejected", "chat", CHAT)
def model_not_found(body: Json, request: Request) -> None:
    """The chat model is listed, but a request for it gets 404."""
    raise refusal("The model does not exist.", 404, param="model", code="model_not_found")


@fault("body", "", "models", "/models")
def model_entries_extra_metadata(body: Json, request: Request) -> None:
    """Entries carry prices and a context length, and one id has a slash in it."""
    body["data"].append({**body["data"][0], "id": "vendor/model:free"})
    put(body, "data.pricing", {"prompt": "0.000001", "completion": "0.000002"})
    put(body, "data.context_length", 32768)
