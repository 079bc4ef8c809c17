"""From one call to its verdict, by the rules and the recorder that `check` uses."""

from __future__ import annotations

import hashlib
import os
import re
from dataclasses import replace
from urllib.parse import urlsplit

from ...common.redact import Redactor, is_ordinary_word
from ...config import Config
from ...config.endpoint import is_loopback, origin
from ...config.keys import KEY_VARIABLE
from ...engine.commands import OTHER_KEY_VARIABLE
from ...engine.judge import judge_exchange
from ...engine.records import quoted_name
from ...findings.rule import Found
from ...wire.api import STATUS_ONLY, Api, Dialect
from ...wire.expectation import Expectation
from ...wire.jsontext import as_object, loads_or_none
from ...wire.reply import Reply
from ..apis import Address, address_of
from ..capture import METHODS, Capture, SavedRequest
from ..exercised import answers_a_tool, exercised_by, in_dialect
from ..judging import (
    evident_mistake,
    findings_to_report,
    model_in,
    request_of,
    result_of,
    without_paths,
)
from ..secrets import is_key_header, query_for_commands, secrets_in
from ..user_requests import credentials_in
from .call import ABANDONED, UNKNOWN_ROUTE, Call
from .exchanges import CannotJudge, exchange_of, request_body
from .probe_checks import refused_clean_up, with_checks_of_probes
from .saving import har_entry
from .verdict import Verdict

_VERSION_ONLY = re.compile(r"(/v\d\w{0,6})?")
_PLAIN_SEGMENT = re.compile(r"/[a-z_]{1,20}(?=/|$)")
_PLAIN_PATH = re.compile(r"(/\w[\w.-]*)+", re.ASCII)
_SMALL_REQUEST_BYTES = 1000
_LINK = re.compile(rb'://|"file_id"')
_OTHER_KEY_HEADERS = ("api-key", "x-goog-api-key")
# These rules' own hints suit a request that `check` made.
_HINTS = {
    "context_too_small": "Lower the application's token limit, or give the server more context.",
    "key_rejected": "Check the key that the application sends.",
    "output_discarded": "Raise the application's token limit, or use a more capable model.",
    "reasoning_budget": "Raise the application's token limit, or turn thinking off.",
    "reply_truncated": "Raise the application's token limit.",
    "timeout": "Check that the server is running, and the host and port in --base-url.",
}


def verdict_on(call: Call, config: Config, saving: bool) -> Verdict:
    saved = SavedRequest(call.method, origin(config.base_url) + call.target, call.request_headers)
    address = address_of(saved)
    known = Verdict(route=_shown_route(call, address))
    try:
        if call.unjudged:
            raise CannotJudge(call.unjudged)
        saved = saved._replace(body=request_body(call))
        address = address_of(saved)  # the body may ask for a form that has no rules
        asked = _digest(call.target.encode(), saved.body or b"")
        known = Verdict(route=_shown_route(call, address), asked=asked)
        reply, findings = _judge(call, saved, address, config)
    except CannotJudge as reason:
        return known._replace(unjudged=reason.why)

    redact = without_paths(_redactor(call, saved, reply), address.base, config, reply)
    result = result_of(_name_of(reply), reply, findings, saved, config, redact)
    key_header = _key_header(call)
    subpath = _subpath(address, config)
    known = known._replace(
        result=replace(result, fragment=reply.exchange.hung_up),
        server=quoted_name(reply.headers.get("server", ""), redact),
        model=quoted_name(reply.model, redact),
        answered_model=quoted_name(reply.answered_model, redact),
        answer=_digest_of_answer(reply),
        calls_tools=any(turn.calls for turn in reply.turns),
        can_shrink=_can_shrink(reply, findings),
        key_variable=_key_variable(_key_of(call), config),
        key_header=key_header if key_header in _OTHER_KEY_HEADERS else None,
        query=tuple(query_for_commands(saved.url, redact).items()),
        subpath=subpath if _PLAIN_PATH.fullmatch(subpath) else "",
    )
    if saving and findings:
        known = known._replace(har_entry=har_entry(call, reply, config, redact))
    return known


def _judge(
    call: Call, saved: SavedRequest, address: Address, config: Config
) -> tuple[Reply, list[Found]]:
    clean_up = refused_clean_up(call.method, address.route, call.status)
    if clean_up:
        return Reply(exchange_of(call, STATUS_ONLY), STATUS_ONLY), [clean_up]
    model = model_in(saved.body or b"")
    api = _api_of(call, address, model, config)
    exchange = exchange_of(call, api)
    route = address.route if api is not STATUS_ONLY else ""
    exchange.request = request_of(saved._replace(body=saved.body or None), route)
    expected = Expectation(
        mistake=evident_mistake(exchange, api),
        is_small=_is_small(saved.body, api),
        may_be_invalid=True,
    )
    judged = judge_exchange(exchange, api, expected, model)
    findings = findings_to_report(judged)
    findings = with_checks_of_probes(judged.reply, findings, _key_of(call))
    if exchange.hung_up:
        # What a reply lacks, or what it means, cannot be told from its start.
        findings = [finding for finding in findings if not finding.rule.needs_content]
        if all(finding.severity == "note" for finding in findings):
            raise CannotJudge(ABANDONED)
    findings = [replace(one, hint=_HINTS.get(one.code, one.hint)) for one in findings]
    return judged.reply, findings


def _is_small(body: bytes | None, api: Api) -> bool:
    """Whether the prompt fits any context. A link to an image or to stored turns can hide more."""
    if not body or len(body) > _SMALL_REQUEST_BYTES or not isinstance(api, Dialect):
        return False
    ask = api.read_ask(as_object(loads_or_none(body)))
    return not (ask.stored_context or _LINK.search(body))


def _api_of(call: Call, address: Address, model: str, config: Config) -> Api:
    """A route can end like ours and be another's, as /threads/ID/messages does."""
    is_ours = bool(model) or _VERSION_ONLY.fullmatch(_subpath(address, config)) is not None
    if address.api and address.api.method == call.method and is_ours:
        return address.api
    if call.failure and call.status is None:
        return STATUS_ONLY  # no reply at all is a finding on any route
    raise CannotJudge(UNKNOWN_ROUTE)


def _subpath(address: Address, config: Config) -> str:
    return address.base.removeprefix(urlsplit(config.base_url).path)


def _name_of(reply: Reply) -> str:
    """Calls of one kind share a result, and the name is the same in every run."""
    if reply.api is STATUS_ONLY:
        return "clean-up" if reply.status else "connection"
    if answers_a_tool(reply):
        return in_dialect("tool-result", reply)
    return next(iter(exercised_by(reply)), reply.api.name)


def _shown_route(call: Call, address: Address) -> str:
    """Of an unknown route, only a first segment that is a plain word: the rest may be private."""
    if call.method not in (*METHODS, "HEAD", "OPTIONS", "CONNECT"):
        return "a request"
    if address.api:
        has_id = address.api.route.endswith("/")
        return f"{call.method} {address.api.route if has_id else address.route}"
    plain = _PLAIN_SEGMENT.match(address.route)
    start = plain[0] if plain else ""
    if start != address.route:
        start += "/..."
    return f"{call.method} {start}"


def _redactor(call: Call, saved: SavedRequest, reply: Reply) -> Redactor:
    body = reply.exchange.body or reply.exchange.stream_bytes
    secrets = secrets_in(Capture(body, call.status, call.headers, saved))
    in_environment = os.environ.get(KEY_VARIABLE, "").strip()
    return Redactor([*secrets, *credentials_in(reply.asked), in_environment])


def _can_shrink(reply: Reply, findings: list[Found]) -> bool:
    if not (reply.refused or reply.error_events):
        return False
    causes = {finding.cause for finding in findings if finding.severity != "note"}
    has_other_cause = bool(causes & {"setup", "request"})
    return isinstance(reply.api, Dialect) and bool(reply.asked) and not has_other_cause


def _key_header(call: Call) -> str:
    return next(filter(is_key_header, call.request_headers), "authorization")


def _key_of(call: Call) -> str:
    return call.request_headers.get(_key_header(call), "").rpartition(" ")[2]


def _key_variable(key: str, config: Config) -> str:
    """The variable that lets `check` send the same key. Empty if it should send none."""
    if not key:
        return ""
    names = [name for name, value in os.environ.items() if value == key]
    names = [name for name in names if re.fullmatch(r"[A-Z_][A-Z0-9_]*", name)]
    if names:
        return KEY_VARIABLE if KEY_VARIABLE in names else min(names)
    # A key that is written in the application, for a local server, is nearly always a dummy.
    if is_ordinary_word(key) or is_loopback(urlsplit(config.base_url)):
        return ""
    return OTHER_KEY_VARIABLE


def _digest_of_answer(reply: Reply) -> bytes:
    parts = []
    for turn in reply.turns:
        calls = [f"{call.name} {call.arguments}" for call in turn.calls]
        parts += calls or [turn.text]
    return _digest(*(part.encode(errors="surrogatepass") for part in parts))


def _digest(*parts: bytes) -> bytes:
    return hashlib.sha256(b"\0".join(parts)).digest()
