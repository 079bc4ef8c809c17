"""Workarounds that the run itself proves: one form of a request fails, and another passes.

A workaround that needs no proof is declared with its rule.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ..report.model import Finding, Result, status_of
from .families import family_of
from .harm import verdict_for
from .reach import exercised_by, left_no_answer, split, was_an_error, was_worked_around
from .scoring import judged

WITHOUT_STREAMING = "Send this request without streaming."


class _OtherForm(NamedTuple):
    """The names are of probes, without the name of their API in front."""

    fails: str
    passes: str
    advice: str  # {field} is the token-limit field of the run, and {other} is the other one
    codes: tuple[str, ...] = ()  # besides a refusal


_WITHOUT_USAGE = "Leave stream_options out; a stream then has no token counts."
_DROPPED = ("system_message_dropped",)
_NOT_ENFORCED = ("response_format_ignored", "json_schema_sample")
_NO_LIMIT = ("token_limit_ignored",)
_OTHER_FORMS = (
    _OtherForm("stream-usage", "stream", _WITHOUT_USAGE),
    _OtherForm("developer", "system", "Send system, not developer.", _DROPPED),
    _OtherForm("system", "developer", "Send developer, not system.", _DROPPED),
    _OtherForm(
        "consecutive-roles", "turns", "Join user messages that come in a row.", ("history_dropped",)
    ),
    _OtherForm(
        "token-limit-other",
        "token-limit",
        "Send {field}; this server does not honour {other}.",
        _NO_LIMIT,
    ),
    _OtherForm(
        "token-limit",
        "token-limit-other",
        "Send {other}; this server does not honour {field}.",
        _NO_LIMIT,
    ),
    _OtherForm(
        "json-object", "json", "Use json_schema, not json_object.", (*_NOT_ENFORCED, "json_fenced")
    ),
    _OtherForm(
        "json", "json-object", "Use json_object, and put the schema in the prompt.", _NOT_ENFORCED
    ),
    _OtherForm("json-nested", "json", "Use a flat schema with no $ref or anyOf.", _NOT_ENFORCED),
    _OtherForm("tools", "tool-choice-required", 'Offer one tool, with tool_choice "required".'),
    _OtherForm("tool-choice-required", "tool-choice-named", "Name the tool in tool_choice."),
    _OtherForm(
        "tool-choice-none",
        "chat",
        'Leave tools out, in place of tool_choice "none".',
        ("tool_markup_leaked",),
    ),
)
# Each streamed probe, and the one that sends the same request without streaming.
_PLAIN_FORMS = {
    "stream": "chat",
    "stream-usage": "chat",
    "stop-stream": "stop",
    "unicode-stream": "unicode",
    "tool-stream": "tools",
    "tool-auto-stream": "tool-auto",
    "tool-parallel-stream": "tool-parallel",
    "tool-result-stream": "tool-result",
}


def with_workarounds(results: Sequence[Result], field: str, other: str) -> tuple[Result, ...]:
    """`field` is the member that held the run's token limit, and `other` is the second one."""
    proofs = _Proofs(results, {"field": field, "other": other})
    return tuple(map(proofs.applied_to, results))


class _Proofs:
    def __init__(self, results: Sequence[Result], words: dict[str, str]) -> None:
        self._results = {_place(result): result for result in results}
        self._words = words

    def applied_to(self, result: Result) -> Result:
        findings = tuple(self._finding(finding, result) for finding in result.findings)
        if findings == result.findings or result.status == "skip":
            return result
        return replace(result, findings=findings, status=status_of(findings))

    def _finding(self, finding: Finding, result: Result) -> Finding:
        if finding.cause not in ("server", "rejected") or finding.severity == "note":
            return finding
        if was_worked_around(finding, result):
            return finding
        advice = self._other_form(finding, result)
        if advice and finding.cause == "rejected" and advice != _WITHOUT_USAGE:
            # Only a feature that is refused in every form is a failure. A stream without its
            # token counts is not another form of the same feature.
            return replace(finding, workaround=advice, severity="warn")
        if advice:
            return replace(finding, workaround=advice)
        if not finding.workaround and self._only_when_streamed(finding, result):
            return replace(finding, workaround=WITHOUT_STREAMING)
        return finding

    def _other_form(self, finding: Finding, result: Result) -> str:
        prefix, probe = _place(result)
        for form in _OTHER_FORMS:
            is_its_fault = left_no_answer(finding) or finding.code in form.codes
            if form.fails == probe and is_its_fault and self._passed(prefix, form.passes):
                return form.advice.format(**self._words)
        return ""

    def _only_when_streamed(self, finding: Finding, result: Result) -> bool:
        prefix, probe = _place(result)
        plain = _PLAIN_FORMS.get(probe, "")
        if not self._passed(prefix, plain):
            return False
        if was_an_error(finding, result) and not left_no_answer(finding):
            return False  # it is about the wording of an error
        if any(other.code == finding.code for other in self._results[prefix, plain].findings):
            return False
        return _stops_a_client(finding)

    def _passed(self, prefix: str, probe: str) -> bool:
        """Whether the probe showed that its request has the effect that it asks for."""
        result = self._results.get((prefix, probe))
        if result is None or result.status == "fail" or not judged(result):
            return False
        return not any(
            left_no_answer(finding) or finding.code == "input_unproven"
            for finding in result.findings
        )


def _stops_a_client(finding: Finding) -> bool:
    """For a lesser fault, to give up streaming is bad advice."""
    clients = (None, *family_of(finding.clients))
    return any(verdict_for(finding, client) == "breaks" for client in clients)


def _place(result: Result) -> tuple[str, str]:
    """The prefix of the probe's API, and the probe's name without that API's name."""
    prefix, _ = split(exercised_by(result)[0])
    return prefix, result.probe.removeprefix(prefix.replace(".", "-"))
