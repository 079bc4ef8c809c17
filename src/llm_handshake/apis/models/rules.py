"""The model list, and one model's entry."""

from __future__ import annotations

from dataclasses import replace

from ...common.words import counted
from ...findings.describe import kind_of
from ...findings.rule import Findings, Found, Topic, openapi
from ...report.model import Json
from ...rules.errors import envelope, status
from ...rules.errors.refusal_rules import REQUEST_REJECTED
from ...rules.shapes import COUNT, NAME, need
from ...wire.jsontext import as_objects, as_text
from ...wire.reply import Reply

TOPIC = Topic("Models")

_LIST = '{"object": "list", "data": [{"id": "m", ...}]}'

UNREADABLE = TOPIC.rule(
    "models_unreadable",
    "fail",
    "server",
    "The model list is not an object with a data array.",
    why="Model pickers come up empty or crash, "
    "and many applications use this route as their connection test.",
    fix="Wrap the entries in an object, under data.",
    bad='[{"id": "m"}]',
    good=_LIST,
    source=openapi("ListModelsResponse"),
    effect="blocks",
)
UNAVAILABLE = TOPIC.rule(
    "models_unavailable",
    "fail",
    "server",
    "The API answers, but has no model list.",
    why="Many applications use this route as their connection test, and will not go on without it.",
    fix="Serve GET /models below the same base URL.",
    bad="404 for GET /models",
    good=_LIST,
    source=openapi("listModels"),
    effect="blocks",
)
NOT_LISTED = TOPIC.rule(
    "model_not_listed",
    "warn",
    "setup",
    "The chosen model is not in the server's list.",
    why="It may be a typo, or an alias that works but that model pickers cannot offer.",
    fix="Compare the model's name with the ids at /models.",
    bad="--model llama3 when the list has llama-3",
    good="--model llama-3",
    source=openapi("Model.id"),
    symptom_of=(status.MODEL_REJECTED,),
)
REFUSED = TOPIC.rule(
    "models_refused",
    "warn",
    "rejected",
    "The model list is refused, though the same key works for the model.",
    why="Applications that use this route to test a key will say that the key is wrong.",
    fix="Accept the same key for GET /models.",
    workaround="Enter the model's id by hand, and skip the application's connection test.",
    bad="401 for GET /models",
    good=_LIST,
    source=openapi("listModels"),
    effect="blocks",
    any_client=True,
)
EMPTY = TOPIC.rule(
    "models_empty",
    "warn",
    "server",
    "The model list is empty.",
    why="Model pickers have nothing to offer.",
    fix="Load a model, or list the ones that this key may use.",
    bad='"data": []',
    good=_LIST,
    source=openapi("ListModelsResponse"),
    hides=(NOT_LISTED,),
)
MISMATCH = TOPIC.rule(
    "model_mismatch",
    "warn",
    "server",
    "Fetching a model by id gives another entry than the list has.",
    why="Applications get one model's details under another's name.",
    fix="Answer with the list's entry for that id.",
    bad='GET /models/a gives {"id": "b"}',
    good='GET /models/a gives {"id": "a"}',
    source=openapi("retrieveModel"),
)
ID_MISSING = TOPIC.rule(
    "model_id_missing",
    "fail",
    "server",
    "A model entry has no usable id.",
    why="The id is what a client sends as model; without it the entry cannot be used.",
    fix="Give every entry a non-empty string id.",
    bad='{"name": "m"}',
    good='{"id": "m"}',
    source=openapi("Model.id"),
    hides=(NOT_LISTED, MISMATCH),
)
ID_REPEATED = TOPIC.rule(
    "model_id_repeated",
    "warn",
    "server",
    "The model list has the same id more than once.",
    why="Pickers show duplicates, and code that keys on the id loses or mixes entries.",
    fix="List each id once.",
    bad='[{"id": "m"}, {"id": "m"}]',
    good='[{"id": "m"}]',
    source=openapi("Model.id"),
)
FIELD_MISSING = TOPIC.rule(
    "model_field_missing",
    "warn",
    "server",
    "A model entry lacks object, created or owned_by.",
    why="Typed clients require all three, and refuse the whole list.",
    fix='Send "object": "model", an integer created and a string owned_by in every entry.',
    bad='{"id": "m"}',
    good='{"id": "m", "object": "model", "created": 0, "owned_by": "me"}',
    source=openapi("Model"),
)
LOOKUP_MISSING = TOPIC.rule(
    "model_lookup_missing",
    "fail",
    "server",
    "The model cannot be fetched by its id.",
    why="Applications that validate a model with models.retrieve conclude that it does not exist.",
    fix="Serve GET /models/{id}, ids with slashes included.",
    bad="404 for GET /models/m",
    good='{"id": "m", "object": "model", ...}',
    source=openapi("retrieveModel"),
    hides=(
        status.ROUTE_NOT_FOUND,
        status.MODEL_REJECTED,
        REQUEST_REJECTED,
        envelope.NOT_JSON,
        envelope.NOT_NESTED,
        envelope.NO_MESSAGE,
    ),
)
SDK_BLOCKED = TOPIC.rule(
    "sdk_blocked",
    "fail",
    "server",
    "A request with an SDK's User-Agent is blocked, and others are not.",
    why="curl works while the application gets a 403, usually from a CDN's bot filter.",
    fix="Exempt the API's paths from the bot filter.",
    workaround="Set another User-Agent header in the client.",
    bad="User-Agent: OpenAI/Python gets 403",
    good="200 OK",
    source="https://github.com/forpublicai/platform.publicai.co/issues/8",
    hides=(status.BLOCK_PAGE, status.FORBIDDEN),
)

_ENTRY = {
    "id": need(NAME, ID_MISSING),
    "object": need({"model"}, missing=FIELD_MISSING),
    "created": need(COUNT, missing=FIELD_MISSING),
    "owned_by": need(str, missing=FIELD_MISSING),
}
MODEL = need(_ENTRY)
MODEL_LIST = need({"object": need({"list"}), "data": need([_ENTRY], UNREADABLE)}, UNREADABLE)


def check_list(reply: Reply) -> Findings:
    if not isinstance(reply.body.get("data"), list):
        yield UNREADABLE.at("data", "an object with a data array", kind_of(reply.value))
        return
    yield from MODEL_LIST.check(reply.value)
    ids = [entry["id"] for entry in _entries(reply) if as_text(entry.get("id"))]
    repeats = len(ids) - len(set(ids))
    if not reply.body["data"]:
        yield EMPTY.at("data", "at least one model", "none")
    elif repeats:
        yield ID_REPEATED.at("data[].id", "distinct ids", counted(repeats, "repeat"))
    if reply.model and not _entry_for(reply.model, reply):
        yield NOT_LISTED.at("data[].id", "the chosen model", counted(len(ids), "other model"))


def check_lookup(lookup: Reply, listing: Reply) -> Findings:
    if lookup.status in (400, 404, 405, 501):
        yield LOOKUP_MISSING.at("status", "HTTP 200", f"HTTP {lookup.status}")
        return
    listed = _entry_for(lookup.model, listing)
    if not (lookup.answered and listed):
        return
    owner = as_text(lookup.body.get("owned_by"))
    listed_owner = as_text(listed.get("owned_by"))
    if not _same_model(lookup.model, as_text(lookup.body.get("id"))):
        yield MISMATCH.at("id", "the id that was asked for", "another")
    elif owner and listed_owner and owner != listed_owner:
        yield MISMATCH.at("owned_by", "the list's value", "another")


def check_user_agent(as_sdk: Reply, control: Reply) -> Findings:
    """`control` is the reply to the same request with our own User-Agent."""
    if as_sdk.status == 403 and control.answered:
        yield SDK_BLOCKED.at("status", "HTTP 200", "HTTP 403")


def without_list(finding: Found) -> Found:
    """What a 404 on /models means once another route has shown that the base URL is right."""
    return UNAVAILABLE.at(finding.path, finding.expected, finding.seen)


def as_alias(finding: Found) -> Found:
    """What an unlisted model means once it has answered: the user's setup works."""
    return replace(
        finding,
        cause="server",
        any_client=False,
        hint="List each name that requests may use. The model answers under this one, "
        "so it is an alias or a deployment, or the server ignores the name.",
        workaround="Enter the model's id by hand.",
    )


def is_in_anthropics_form(finding: Found, reply: Reply) -> bool:
    """Whether the finding is only that Anthropic's model entries have other members."""
    entries = _entries(reply) or [reply.body]
    is_missing = finding.rule is FIELD_MISSING or finding.path == "object"
    return is_missing and all(entry.get("type") == "model" for entry in entries)


def _entries(listing: Reply) -> list[Json]:
    return as_objects(listing.body.get("data"))


def _entry_for(model: str, listing: Reply) -> Json | None:
    for entry in _entries(listing):
        if _same_model(model, as_text(entry.get("id"))):
            return entry
    return None


def _same_model(chosen: str, listed: str) -> bool:
    # Ollama lists name:latest and Gemini models/name; both accept the bare name.
    return listed in (chosen, f"{chosen}:latest", f"models/{chosen}")
