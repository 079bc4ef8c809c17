"""From one capture to its result, by the rules and the recorder that `check` uses."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import quote

from ..catalogue.registry import all_apis
from ..common.redact import Redactor, printable
from ..config import Config
from ..config.endpoint import UNKNOWN_URL, private_parts
from ..engine.judge import judge
from ..engine.records import Recorder, Sent, quoted_name
from ..findings.rule import Found
from ..findings.settling import settle
from ..http.exchange import Exchange, Failure, Request
from ..report.model import Result
from ..rules.errors import refusals, status
from ..rules.errors.envelope import check_envelope
from ..rules.errors.mistakes import WRONG_KEY
from ..rules.http.framing import carries_error
from ..wire.api import STATUS_ONLY
from ..wire.api import Api as JudgingApi
from ..wire.expectation import Expectation, Mistake
from ..wire.jsontext import as_object, as_text, loads_or_none
from ..wire.reply import Reply
from . import apis
from .apis import Api
from .body import exchange_of
from .capture import METHODS, Capture, SavedRequest
from .curl import is_bare
from .secrets import is_key_header, secrets_in, shown_headers

_NO_REQUEST = SavedRequest()
_UNKNOWN_API = (
    "it is not a chat, Responses, embeddings, rerank, completions or models reply, or an error"
)
_MESSAGES_API = "it is a reply of Anthropic's Messages API, which inspect does not judge"


class Inspected(NamedTuple):
    result: Result
    server: str = ""
    model: str = ""


def inspected(name: str, capture: Capture, config: Config, secrets: list[str]) -> Inspected | None:
    """None for a HAR entry that has nothing to do with the API."""
    saved = capture.request or _NO_REQUEST
    base, route, routed = apis.split_path(
        re.sub(r"\A\w+://[^/]*|[?#].*", "", saved.url), saved.method
    )
    if capture.entry and not _is_related(capture, routed, base, route):
        return None
    redact = Redactor([*secrets, *secrets_in(capture)])
    name = printable(redact(name))
    if capture.missing:
        return Inspected(Result(name, "skip", routed.area, reason=capture.missing))
    exchange = exchange_of(capture)
    if routed is apis.OTHER and apis.is_messages_reply(exchange, route):
        advice = "" if route else "; if it came from a chat route, give that path in --request"
        return Inspected(Result(name, "skip", reason=_MESSAGES_API + advice))
    api = routed if routed is not apis.OTHER else _api_without_route(exchange, saved)
    exchange.request = _request(saved, route or api.route)
    reply = Reply(exchange, _judging_api(api), config.model or _model_in(saved.body or b""))
    findings, known = _findings(reply, capture, config)
    if not known and not findings:
        advice = "" if capture.request else "; if it is meant to be, add --request"
        return Inspected(Result(name, "skip", reason=_UNKNOWN_API + advice))
    headers = saved.headers or {}
    hiding = redact.also(
        [*private_parts(base, [reply.model]), *private_parts(config.base_url, [reply.model])]
    )
    if "://" in saved.url and not saved.url.startswith(f"{config.base_url}/"):
        config = replace(config, base_url=UNKNOWN_URL)  # so that no command names another endpoint
    recorder = Recorder(_with_auth(config, saved), hiding)
    sent = Sent(
        name,
        reply,
        template=_without_prompt(exchange.request),
        request_headers=shown_headers(headers),
    )
    result = recorder.result(name, _area(api, reply), findings, [sent])
    server = quoted_name(reply.headers.get("server", ""), hiding)
    return Inspected(result, server, quoted_name(reply.answered_model, hiding))


def _judging_api(api: Api) -> JudgingApi:
    return next((one for one in all_apis() if one.name == api.name), STATUS_ONLY)


def _is_related(capture: Capture, routed: Api, base: str, route: str) -> bool:
    """A site may have its own /models page, and an application may relay replies on any route."""
    method = capture.request.method if capture.request else ""
    replied = (
        apis.api_of_reply(Exchange(None, body=capture.body)) if is_bare(capture.body) else None
    )
    names_model = b'"model"' in (capture.request and capture.request.body or b"")
    if route == apis.MESSAGES_ROUTE and names_model:
        return True
    if routed is apis.OTHER:
        return method == "POST" and replied is not None and b'"object"' in capture.body[:4096]
    if method != ("GET" if routed.area == "models" else "POST"):
        return False
    if replied or names_model or re.search(r"/v\d\w*$", base):
        return True
    error = as_object(as_object(loads_or_none(capture.body)).get("error"))
    return "message" in error and "type" in error  # OpenAI's form of an error


def _api_without_route(exchange: Exchange, saved: SavedRequest) -> Api:
    body = loads_or_none(saved.body or b"")
    replied, asked = apis.api_of_reply(exchange), apis.api_of_request(as_object(body))
    if saved.url:  # a route of some other API, or an application's own
        return replied or apis.OTHER
    malformed = apis.BY_NAME["chat"] if saved.body and body is None else None
    return (
        asked if asked and asked.name == "chat" else replied or asked or malformed
    ) or apis.OTHER


def _request(saved: SavedRequest, route: str) -> Request | None:
    """None unless all that matters of it is known: rules read a missing body as an empty one."""
    if not route or saved.method not in METHODS or saved.method != "GET" and saved.body is None:
        return None
    headers = saved.headers or {}
    own = []
    if "gzip" in headers.get("accept-encoding", ""):
        own.append(("Accept-Encoding", "gzip"))
    if headers.get("content-type", "").startswith("multipart/"):
        own.append(("Content-Type", printable(headers["content-type"])))
    key = WRONG_KEY if any(WRONG_KEY in value for value in headers.values()) else None
    return Request(saved.method, quote(route, "/%", errors="replace"), saved.body, tuple(own), key)


def _model_in(body: bytes) -> str:
    if field := re.search(rb'; name="model"\r\n\r\n([^\r]{1,200})', body):  # of a form
        return field[1].decode(errors="replace")
    return as_text(as_object(loads_or_none(body)).get("model"))


def _without_prompt(request: Request | None) -> Request | None:
    """A saved request is the user's own text, which a report quotes only with evidence."""
    return request._replace(body=b"<the saved request body>") if request and request.body else None


def _findings(reply: Reply, capture: Capture, config: Config) -> tuple[list[Found], bool]:
    """The findings, and whether the rules knew what they were looking at."""
    has_whole_body = not reply.streamed and not reply.exchange.failure
    if reply.status is None and has_whole_body and _is_error(reply):
        cause = refusals.at_least_a_warning(status.check_without_status(reply))
        return settle([cause, *check_envelope(reply)]), True
    as_probe = _as_probe(reply, capture, config)
    known = reply.api is not STATUS_ONLY or reply.refused
    meant_as_json = reply.media_type.endswith(("json", "event-stream", "html"))
    if not (known or meant_as_json or reply.error_events or reply.exchange.failure):
        return [], False  # audio, or any file at all, would be called a reply that is not JSON
    findings = _as_foreign(reply) if as_probe is None else as_probe
    if reply.refused:  # a note alone would make the result a pass
        findings = [refusals.at_least_a_warning(finding) for finding in findings]
    return findings, known


def _as_foreign(reply: Reply) -> list[Found]:
    """Judges the reply to someone else's request, for which no error is a good answer."""
    is_client_error = reply.status is not None and 400 <= reply.status < 500
    if not is_client_error:  # the right answer to a mistake is still a refused request
        reply.expected = Expectation(mistake=_evident_mistake(reply))
    return judge(reply)


def _evident_mistake(reply: Reply) -> Mistake | None:
    """What makes a chat request invalid on every server, so that it needs a 4xx."""
    request = reply.exchange.request
    if reply.api.name != "chat" or request is None or not request.body:
        return None
    if not reply.asked and loads_or_none(request.body) is None:
        return Mistake.MALFORMED_JSON
    if reply.asked and not reply.asked.get("messages"):
        return Mistake.INVALID_REQUEST
    return None


def _as_probe(reply: Reply, capture: Capture, config: Config) -> list[Found] | None:
    """If the request is a probe's, judges the reply as check would."""
    request = reply.exchange.request
    if not request or not capture.request or capture.entry:
        return None
    from . import probes

    matches = probes.matches(
        request, capture.request.headers or {}, reply.model or "unnamed", config
    )
    if not matches:
        return None
    first = matches[0]
    # A client's hanging up cannot be seen in a capture.
    reply.exchange.request = first.request._replace(hang_up_after=None)
    reply.api = first.step.api
    reply.step = first.step.name
    any_answer = all(match.step.expect.any_answer for match in matches)
    reply.expected = first.step.expect._replace(any_answer=any_answer)
    # Only of our own requests is it known that the answer is small.
    if len(capture.body) > config.max_response_bytes:
        reply.exchange.failure = Failure(
            "too_large", f"more than {config.max_response_bytes:,} bytes"
        )
    compared = [finding for match in matches for finding in probes.findings_of(match, reply)]
    return settle([*judge(reply), *compared])


def _is_error(reply: Reply) -> bool:
    members = reply.body.keys()
    return (
        carries_error(reply)
        or bool(members & {"detail", "message"})
        and not members & {"id", "model", "choices"}
    )


def _area(api: Api, reply: Reply) -> str:
    if api.name == "chat" and (
        reply.asked.get("tools") or any(choice.calls for choice in reply.choices)
    ):
        return "tools"
    return "streaming" if api.name == "chat" and reply.streamed else api.area or "errors"


def _with_auth(config: Config, saved: SavedRequest) -> Config:
    """So that the curl command sends a key where the saved request did, or may have."""
    name = (
        "authorization"
        if saved.headers is None
        else next(filter(is_key_header, saved.headers), None)
    )
    if name is None:
        return config
    return replace(
        config, api_key="only-its-variable-is-shown", auth_header=name.replace("auth", "Auth")
    )
