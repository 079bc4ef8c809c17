"""The findings of an agent's probe, as that agent meets them.

`outcome` says what keeps the loop from finishing. Each such problem is named by the finding that
explains it, or else by its own. A refusal is judged by whether the agent can get round it. Every
other finding is about something that the agent does not need, and becomes a note.
"""

from __future__ import annotations

import re
from dataclasses import replace

from ..findings.rule import Found
from ..report.model import identity
from ..rules.errors import status
from ..rules.errors.causes import COMBINATION_REJECTED, SEARCH_CUT_SHORT
from ..rules.errors.complaints import complaint
from ..rules.turn import agent_loop, lost_input
from ..wire.reply import Reply
from . import task
from .outcome import problems_of
from .problems import Problem
from .profile import Profile
from .setup import ONLY_WITH

_SMALL_CONTEXT = (
    status.CONTEXT_TOO_SMALL,
    status.PROMPT_TOO_LONG,
    lost_input.PROMPT_TRUNCATED,
    lost_input.OVERFLOW_EMPTY,
)
_MINIMAL = "-minimal-"  # is in the name of the smallest request that shows an exact cause
_OTHER_HEADER = "Check the key. If it is right, {} may be refused: try --auth-header Authorization."
_CUT_SHORT = (
    "{} gets past some refusals, by itself or with a setting. To see whether this is one, "
    "run again with a higher --max-requests or --max-cost, if you set one."
)


def as_the_agent_meets(
    profile: Profile, findings: list[Found], replies: dict[str, Reply]
) -> list[Found]:
    own = [finding for finding in findings if _is_about_the_loop(profile, finding, replies)]
    judged: dict[tuple[str, str], Found] = {}
    for problem in problems_of(profile, replies):
        cause = _cause_of(problem, own)
        earlier = judged.get(identity(cause))
        if earlier is None or earlier.severity != "fail":
            judged[identity(cause)] = _of_problem(profile, cause, problem)
    is_finished = all(one.severity == "note" or one.client_limits for one in judged.values())
    deciding = list(judged.values())
    for finding in own:
        if not _is_replaced(finding, deciding):
            judged[identity(finding)] = _of_other(profile, finding, replies, is_finished)
    met = list(judged.values())
    if all(one.severity == "note" for one in met) and not _was_answered(profile, replies):
        met.append(agent_loop.UNPROVEN.at("", "a second turn", "none", step=profile.name))
    # The advice for the users of an SDK does not hold for an agent.
    return [replace(one, workaround="", any_client=False, of_agent=True) for one in met]


def _is_about_the_loop(profile: Profile, finding: Found, replies: dict[str, Reply]) -> bool:
    if finding.rule.effect == "transient":  # it is over if the second try got through
        return not _got_through_again(profile, finding, replies)
    # The agent does not send the requests that only give us evidence.
    suffix = finding.step.removeprefix(profile.name)
    is_only_evidence = suffix in (task.SAMPLE_STEP, task.FORCED_STEP, task.SHORT_STEP)
    return not is_only_evidence or finding.rule.effect == "stops"


def _got_through_again(profile: Profile, finding: Found, replies: dict[str, Reply]) -> bool:
    return task.seen_by(profile, replies.get(finding.step + task.AGAIN)) is not None


def _is_replaced(finding: Found, deciding: list[Found]) -> bool:
    """Whether the loop as a whole has said more on this than one reply could."""
    is_broken = any(one.severity == "fail" for one in deciding)
    if finding.rule is lost_input.PROMPT_TRUNCATED or (is_broken and finding.cause == "model"):
        return True
    if finding.cause == "setup" and any(one.step == finding.step + task.AGAIN for one in deciding):
        return True
    return any(one.code == finding.code for one in deciding)


def _was_answered(profile: Profile, replies: dict[str, Reply]) -> bool:
    step = profile.name + task.RESULT_STEP
    return task.seen_by(profile, replies.get(step + task.AGAIN) or replies.get(step)) is not None


def _cause_of(problem: Problem, findings: list[Found]) -> Found:
    """The finding that names the problem's cause."""
    found = problem.found
    for one in findings:
        if one.cause == "setup" and one.step == found.step and one.rule.effect == "stops_if_first":
            return one  # such as a web page at a wrong URL
    is_general = found.rule in (agent_loop.BROKEN, agent_loop.UNPROVEN)
    alike = [one for one in findings if _blames_server(one) == _blames_server(found)]
    causes = [one for code in problem.codes.split() for one in alike if one.code == code]
    if not is_general:
        same_rule = [one for one in alike if one.code == found.code]
        return next(iter(causes + same_rule), found)
    _, path = identity(found)
    at_the_place = [one for one in alike if path and identity(one)[1] == path]
    blocking = [one for one in alike if one.step == found.step and one.rule.effect != "none"]
    return next(iter(blocking + causes + at_the_place), found)


def _blames_server(finding: Found) -> bool:
    return finding.cause in ("server", "rejected")


def _of_problem(profile: Profile, cause: Found, problem: Problem) -> Found:
    if not _blames_server(cause) or cause.rule is lost_input.UNPROVEN:
        return cause
    harming = _harming(profile, cause, problem.effect)
    if problem.limit:
        return replace(harming, severity="warn", client_limits={profile.name: problem.limit})
    return harming


def _of_other(
    profile: Profile, finding: Found, replies: dict[str, Reply], is_finished: bool
) -> Found:
    """For a finding that explains no problem of the loop."""
    reply = replies.get(finding.step)
    if _got_through_again(profile, finding, replies):
        return _harmless(profile, finding)
    if reply and _is_about_a_refusal(finding, reply):
        return _of_refusal(profile, finding, replies)
    if finding.cause == "setup":
        return finding
    if is_finished:
        return _harmless(profile, finding)
    return replace(finding, severity="note")


def _is_about_a_refusal(finding: Found, reply: Reply) -> bool:
    """A finding on the form of an error's body is not: no agent needs that form."""
    is_exact_cause = _MINIMAL in finding.step
    return is_exact_cause or (reply.refused and finding.rule.effect != "none")


def _of_refusal(profile: Profile, finding: Found, replies: dict[str, Reply]) -> Found:
    if finding.rule is status.KEY_REJECTED and profile.key_header != "Authorization":
        return replace(finding, hint=_OTHER_HEADER.format(profile.key_header))
    if _is_small_context(finding) or finding.rule is status.TOKEN_FIELD_REJECTED:
        return _harming(profile, finding)
    if not _blames_server(finding):
        return finding  # a wrong key or model name says nothing about the server
    # If the request is still refused without an exact cause, another finding says so.
    is_exact_cause = _MINIMAL in finding.step
    if is_exact_cause and _is_dispensable(profile, finding, replies):
        return _harmless(profile, finding)
    setting = _setting_for(profile, finding) if is_exact_cause else ""
    if setting:
        limits = {profile.name: ONLY_WITH + setting}
        return replace(_harming(profile, finding), severity="warn", client_limits=limits)
    if finding.seen.endswith(SEARCH_CUT_SHORT):
        return replace(finding, hint=_CUT_SHORT.format(profile.title))
    return _harming(profile, finding)


def _is_small_context(finding: Found) -> bool:
    return finding.rule in _SMALL_CONTEXT or identity(finding) == ("limit_exceeded", "body")


def _is_dispensable(profile: Profile, finding: Found, replies: dict[str, Reply]) -> bool:
    refusal = replies[finding.step]
    if refusal.status not in (400, 422):
        return False
    repaired = replies[finding.step.partition(_MINIMAL)[0]]
    if finding.rule is COMBINATION_REJECTED and refusal.asked.keys() - repaired.asked.keys():
        return False  # it was accepted without the other part, which the agent keeps
    refused = f"{finding.path} {finding.seen}"
    return any(
        re.search(one.part, refused) and re.search(one.wording, complaint(refusal))
        for one in profile.dispensable
    )


def _setting_for(profile: Profile, finding: Found) -> str:
    accepted = re.search(r"(\d+) was accepted", finding.seen)
    for setting in profile.settings:
        if re.fullmatch(setting.path, finding.path) and (accepted or "{" not in setting.line):
            return setting.line.format(accepted=accepted and accepted[1])
    return ""


def _harmless(profile: Profile, finding: Found) -> Found:
    return replace(finding, severity="note", clients={profile.name: "ok"})


def _harming(profile: Profile, finding: Found, effect: str = "") -> Found:
    if _is_small_context(finding):
        size = f"{profile.title}'s first prompt alone is about {profile.prompt_tokens:,} tokens."
        finding = replace(finding, hint=f"{size} Give the server a larger context.")
    error = f"it {effect}" if effect else "the model does not get the agent's request as it is"
    return replace(
        finding,
        severity="fail",
        clients={profile.name: "wrong"},
        client_errors={profile.name: error},
    )
