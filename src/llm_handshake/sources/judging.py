"""From one capture to its result, by the rules and the recorder that `check` uses."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import quote

from ..apis.rerank.api import RERANK
from ..common.redact import Redactor, printable
from ..config import Config
from ..config.endpoint import UNKNOWN_URL, private_parts
from ..engine.judge import Judged, judge_exchange
from ..engine.records import Recorder, Sent, quoted_name
from ..findings.rule import Found
from ..findings.settling import settle
from ..http.exchange import Exchange, Request
from ..report.model import SAVED_REQUEST, Result
from ..rules.errors import refusals, status
from ..rules.errors.envelope import check_envelope
from ..rules.errors.mistakes import WRONG_KEY
from ..rules.errors.refusal_rules import REQUEST_REJECTED
from ..rules.http.framing import carries_error
from ..wire.api import STATUS_ONLY, Api
from ..wire.expectation import Expectation, Mistake
from ..wire.jsontext import as_object, as_text, loads_or_none
from ..wire.reply import Reply
from . import apis, probes
from .advice import Faults, advice_on
from .body import exchange_of
from .capture import METHODS, WATCH_COMMAND, Capture, SavedRequest
from .exercised import exercised_by
from .fragments import is_fragment, judge_shown
from .kinds import is_bare_message
from .secrets import is_key_header, query_for_commands, secrets_in, shown_headers

_NO_REQUEST = SavedRequest()
_UNKNOWN_API = (
    "it is not a chat, Responses, Messages, embeddings, rerank, completions or models reply, "
    "or an error"
)
_SEE_ADVICE = 'The wording of its error suggests a cause: see "About what was saved".'
_MODEL_IN_FORM = re.compile(rb'; name="model"\r\n\r\n([^\r]{1,200})')


class Inspected(NamedTuple):
    result: Result
    server: str = ""
    model: str = ""
    remarks: tuple[str, ...] = ()
    next_command: str = ""


def inspected(
    name: str, capture: Capture, config: Config, secrets: list[str], faults: Faults = list
) -> Inspected:
    saved = capture.request or _NO_REQUEST
    address = apis.address_of(saved)
    redact = Redactor([*secrets, *secrets_in(capture)])
    name = printable(redact(name))
    if capture.missing:
        area = address.api.area if address.api else ""
        return Inspected(Result(name, "skip", area, reason=capture.missing))

    exchange = exchange_of(capture)
    api = apis.api_of(exchange, saved, address) or STATUS_ONLY
    exchange = replace(exchange, request=request_of(saved, address.route or api.route))
    judged, remark = judge_shown(exchange, capture, lambda one: _judge(one, api, capture, config))
    findings = findings_to_report(judged)
    if not findings and not _is_recognised(judged.reply):
        return Inspected(Result(name, "skip", reason=_why_unrecognised(capture)))

    reply = judged.reply
    redact = without_paths(redact, address.base, config, reply)
    advice, command = "", ""
    if findings and _is_error(reply):
        advice, command = advice_on(reply, findings, faults)
    elif is_fragment(judged):
        command = WATCH_COMMAND
    if advice and findings[0].rule is REQUEST_REJECTED:
        findings[0] = replace(findings[0], hint=_SEE_ADVICE)
    result = result_of(name, reply, findings, saved, config, redact)
    result = replace(result, fragment=is_fragment(judged))
    server = quoted_name(reply.headers.get("server", ""), redact)
    model = quoted_name(reply.answered_model, redact)
    remarks = tuple(f"{name}: {sentence}" for sentence in (remark, advice) if sentence)
    return Inspected(result, server, model, remarks, command)


def _why_unrecognised(capture: Capture) -> str:
    if capture.request:
        return _UNKNOWN_API
    return f"{_UNKNOWN_API}; if it is meant to be, add --request"


def without_paths(redact: Redactor, base_path: str, config: Config, reply: Reply) -> Redactor:
    """Also hides a base URL's path, which may name an account."""
    for base in (base_path, config.base_url):
        redact = redact.also(private_parts(base, [reply.model]))
    return redact


def result_of(
    name: str,
    reply: Reply,
    findings: list[Found],
    saved: SavedRequest,
    config: Config,
    redact: Redactor,
) -> Result:
    """For an exchange whose request someone else made."""
    sent = Sent(
        name,
        reply,
        template=_without_prompt(reply.exchange.request),
        request_headers=shown_headers(saved.headers or {}),
    )
    config = replace(config, query=query_for_commands(saved.url, redact) | dict(config.query))
    recorder = Recorder(_config_for_commands(config, saved), redact)
    result = recorder.result(name, reply.api.area_of(reply), findings, [sent])
    return replace(result, exercises=exercised_by(reply))


def shared_name(names: Iterable[str]) -> str:
    """The one name that all replies give, leaving out empty ones. Empty if the names differ."""
    distinct = set(names) - {""}
    return distinct.pop() if len(distinct) == 1 else ""


def is_call(capture: Capture) -> bool:
    """False for a HAR entry that has nothing to do with the API."""
    saved = capture.request or _NO_REQUEST
    return not capture.entry or apis.is_related(capture, saved, apis.address_of(saved))


def request_of(saved: SavedRequest, route: str) -> Request | None:
    """None if the route, method or body is unknown. Rules would take a missing body as empty."""
    lacks_body = saved.method != "GET" and saved.body is None
    if not route or saved.method not in METHODS or lacks_body:
        return None
    headers = saved.headers or {}
    kept = []
    if "gzip" in headers.get("accept-encoding", ""):
        kept.append(("Accept-Encoding", "gzip"))
    if headers.get("content-type", "").startswith("multipart/"):
        kept.append(("Content-Type", printable(headers["content-type"])))
    has_wrong_key = any(WRONG_KEY in value for value in headers.values())
    key = WRONG_KEY if has_wrong_key else None
    route = quote(route, safe="/%", errors="replace")
    return Request(saved.method, route, saved.body, tuple(kept), key)


def _judge(exchange: Exchange, api: Api, capture: Capture, config: Config) -> Judged:
    """The reply to one of our probes is judged as `check` would judge it."""
    saved = capture.request or _NO_REQUEST
    model = config.model or model_in(saved.body or b"")
    if exchange.request and not capture.entry:
        found = probes.matches(exchange.request, saved.headers or {}, model or "unnamed", config)
        if found:
            limited = probes.within_limit(exchange, len(capture.body), config)
            return probes.judge_as_probe(limited, found, model)
    expected = Expectation(mistake=evident_mistake(exchange, api))
    return judge_exchange(exchange, api, expected, model)


def model_in(body: bytes) -> str:
    field = _MODEL_IN_FORM.search(body)
    if field:
        return field[1].decode(errors="replace")
    return as_text(as_object(loads_or_none(body)).get("model"))


def evident_mistake(exchange: Exchange, api: Api) -> Mistake | None:
    """What makes someone else's request invalid on every server, so that it needs a 4xx."""
    if 400 <= (exchange.status or 0) < 500:
        return None  # the refusal is correct, but it is still reported: the user wants its cause
    sent = exchange.request.body if exchange.request else None
    if not sent:
        return None
    if api is RERANK and as_object(loads_or_none(sent)).get("documents") == []:
        return Mistake.NO_DOCUMENTS
    if not api.required_members:
        return None
    value = loads_or_none(sent)
    if value is None:
        return Mistake.MALFORMED_JSON
    body = as_object(value)
    if body and not all(body.get(member) for member in api.required_members):
        return Mistake.INVALID_REQUEST
    return None


def findings_to_report(judged: Judged) -> list[Found]:
    """A refusal is at least a warning, because a note would make the result a pass."""
    reply = judged.reply
    if _is_error_without_status(reply):
        cause = refusals.at_least_a_warning(status.check_without_status(reply))
        return settle([cause, *check_envelope(reply)])
    if reply.refused:
        return [refusals.at_least_a_warning(finding) for finding in judged.findings]
    meant_as_json = reply.media_type.endswith(("json", "event-stream", "html"))
    if _is_recognised(reply) or meant_as_json or reply.error_events or reply.exchange.failure:
        return judged.findings
    return []  # audio, or any file at all, would be called a reply that is not JSON


def _is_recognised(reply: Reply) -> bool:
    is_ours = bool(reply.step)
    return is_ours or reply.api is not STATUS_ONLY or reply.refused


def _is_error(reply: Reply) -> bool:
    return reply.refused or bool(reply.error_events) or _is_error_without_status(reply)


def _is_error_without_status(reply: Reply) -> bool:
    if reply.status is not None or reply.streamed or reply.exchange.failure:
        return False
    return carries_error(reply) or is_bare_message(reply.body)


def _without_prompt(request: Request | None) -> Request | None:
    """A saved request is the user's own text, which a report quotes only with evidence."""
    if request is None or not request.body:
        return None
    return request._replace(body=SAVED_REQUEST.encode())


def _config_for_commands(config: Config, saved: SavedRequest) -> Config:
    """The settings for the report's curl command.

    The command must not name another endpoint. It sends a key in the header that this request used.
    """
    if "://" in saved.url and not saved.url.startswith(f"{config.base_url}/"):
        config = replace(config, base_url=UNKNOWN_URL)
    header: str | None = "authorization"  # if the headers were not saved, it may have had one
    if saved.headers is not None:
        header = next(filter(is_key_header, saved.headers), None)
    if header is None:
        return config
    header = header.replace("auth", "Auth")
    return replace(config, api_key="only-its-variable-is-shown", auth_header=header)
