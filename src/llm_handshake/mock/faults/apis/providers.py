"""What a first run meets at a hosted provider or on a fragile server."""

from __future__ import annotations

from ...messages import Json, Request, refusal
from .. import fault
from ..rows import Rows, always

_rows = Rows(__name__)


def _names_a_tool(body: Json) -> bool:
    return isinstance(body.get("tool_choice"), dict)


_rows.refuses(
    "thinking-refuses-named-choice",
    "refused_while_thinking",
    "tools",
    lambda body: _names_a_tool(body) and body.get("thinking") != {"type": "disabled"},
    "Thinking mode does not support this tool_choice",
)
_rows.refuses(
    "both-limit-fields-rejected",
    "token_field_rejected",
    "chat",
    lambda body: body.keys() & {"max_tokens", "max_completion_tokens"},
    "Neither 'max_tokens' nor 'max_completion_tokens' is supported with this model",
)
Rows(__name__, "/models").refuses(
    "models-refuse-the-key", "models_refused", "models chat", always, "Bad token", 401
)


@fault("request", "stopped_answering", "completions-text completions-scoring", "/completions")
def lost_after_prompt_array(body: Json, request: Request) -> None:
    """From the first prompt array on, the route answers 404."""
    if isinstance(body.get("prompt"), list):
        request.state["worker has died"] = True
    if "worker has died" in request.state:
        raise refusal("Not found", 404)
