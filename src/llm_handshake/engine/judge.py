"""The one way from an exchange to its findings, for `check`, `inspect` and `bench` alike.

A reply is judged in layers: the connection, the status, the body's syntax, and then the rules of
its API. A reply that fails at one layer is not judged at the next.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from ..findings.rule import Findings, Found
from ..findings.settling import blocked, settle
from ..http.exchange import Exchange, Request
from ..report.model import Json
from ..rules.errors import absence, mistakes, status
from ..rules.errors.variants import is_left_to_the_script
from ..rules.http import connection, events, framing, rate_limits
from ..wire.api import Api
from ..wire.expectation import NOTHING, Expectation
from ..wire.reply import Reply


class Minimal(NamedTuple):
    """The smallest form of a step's request that is refused for one cause."""

    name: str
    reply: Reply
    without_cause: Json  # its body, after the change that takes the cause out
    masked: Request | None = None  # what a report shows of it, if it holds the user's text


class Judged(NamedTuple):
    reply: Reply
    findings: list[Found]
    in_parallel: bool = False  # other requests of ours were in flight beside it
    refusal: Reply | None = None  # of the request as planned, when another form of it was answered
    minimal: tuple[Minimal, ...] = ()
    waited_out: tuple[Reply, ...] = ()  # each asked for a wait, and its request was sent again


def judge_exchange(
    exchange: Exchange, api: Api, expected: Expectation = NOTHING, model: str = "", step: str = ""
) -> Judged:
    """`model` is the one under test, and `step` the request's name, where those are known."""
    reply = Reply(exchange, api, model, expected, step)
    return Judged(reply, judge(reply))


def is_lost(judged: Judged) -> bool:
    """Whether the reply says nothing about its request, or about the model."""
    return any(finding.rule.effect == "transient" for finding in judged.findings)


def not_sent(api: Api) -> Judged:
    return Judged(Reply(Exchange(None), api), [])


def judge(reply: Reply) -> list[Found]:
    """Everything that one reply shows, each cause once."""
    findings = settle(_findings(reply))
    if reply.expected.may_be_invalid and reply.asked:
        findings = _with_faults_of_request(reply, findings)
    if reply.expected.any_answer:
        findings = [finding for finding in findings if not _is_about_the_answer(finding)]
    return [replace(finding, step=reply.step) for finding in findings]


def _with_faults_of_request(reply: Reply, findings: list[Found]) -> list[Found]:
    faults = settle(reply.api.check_request(reply.asked))
    if not faults:
        return findings
    # The server is right to refuse an invalid request.
    return faults + [finding for finding in findings if finding.cause != "rejected"]


def _is_about_the_answer(finding: Found) -> bool:
    return finding.rule.inconclusive and finding.rule.needs_content


def _findings(reply: Reply) -> Findings:
    if reply.exchange.failure and not reply.refused:
        yield from connection.check(reply)
        return
    yield from rate_limits.check(reply)
    request = reply.exchange.request
    if request and request.status_only:
        yield from status.check_throttled(reply)  # any other status is what was asked about
        return
    absent = absence.check(reply)
    mistake = mistakes.mistake_to_judge(reply)
    if absent:
        yield absent
    elif mistake:
        yield from mistakes.check_mistake(reply, mistake)
    elif is_left_to_the_script(reply):
        return
    elif reply.refused:
        yield from status.check(reply)
    else:
        yield from _findings_of_success(reply)


def _findings_of_success(reply: Reply) -> Findings:
    syntax_findings = list(framing.check(reply))
    is_unasked = any(finding.rule is framing.UNASKED_STREAM for finding in syntax_findings)
    if reply.streamed and not is_unasked:
        syntax_findings += events.check(reply)
    yield from syntax_findings
    if not blocked(syntax_findings):
        yield from reply.api.check(reply)
