"""The findings of an agent's probe, as that agent meets them.

The rules judge each reply as they would for any client. Here their findings are sorted:

1. `outcome` says what keeps the loop from finishing. Each such problem is reported as the finding
   that explains it, or else as its own. These are the deciding findings.
2. A refusal is judged by whether the agent can get round it; see `refusals`.
3. Every other finding is about something that the agent does not need, and becomes a note.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from ..findings.rule import Found
from ..probes.probe import StepReplies
from ..report.model import identity
from ..rules.turn import agent_loop, lost_input
from .marking import blames_server, breaking, harmless, limiting
from .outcome import problems_of
from .problems import Problem
from .profile import Profile
from .refusals import judge_refusal
from .replies import Replies
from .steps import Steps

_INPUT_LOST = "the model does not get all that the agent sends"


def as_the_agent_meets(
    profile: Profile, steps: Steps, findings: list[Found], by_step: dict[str, StepReplies]
) -> list[Found]:
    replies = Replies(profile, steps, by_step)
    findings = [one for one in findings if _is_about_the_loop(one, replies)]
    deciding = _deciding(profile, problems_of(profile, replies), findings)
    is_finished = all(one.severity == "note" or one.client_limits for one in deciding)
    others = {
        identity(one): _judge_other(profile, one, replies, is_finished)
        for one in findings
        if not _is_replaced(one, deciding, replies)
    }
    met = [*deciding, *others.values()]
    has_only_notes = all(one.severity == "note" for one in met)
    if has_only_notes and not replies.was_accepted(steps.result):
        met.append(agent_loop.UNPROVEN.at("", "a second turn", "none", step=steps.call.first.name))
    # The advice for the users of an SDK does not hold for an agent.
    return [replace(one, workaround="", any_client=False, of_agent=True) for one in met]


def _is_about_the_loop(finding: Found, replies: Replies) -> bool:
    if finding.rule.effect == "absent" and replies.was_accepted(replies.steps.call):
        return False  # the API is there, so a later 404 is an error like any other
    if finding.rule.effect == "transient":  # it is over if the second try got through
        return not replies.got_through_again(finding)
    return finding.rule.effect == "stops" or not replies.is_only_evidence(finding)


def _deciding(profile: Profile, problems: Iterable[Problem], findings: list[Found]) -> list[Found]:
    """One finding for each cause. Where two problems have one cause, a failure is kept."""
    by_cause: dict[tuple[str, str], Found] = {}
    for problem in problems:
        cause = _cause_of(problem, findings)
        earlier = by_cause.get(identity(cause))
        if earlier is None or earlier.severity != "fail":
            by_cause[identity(cause)] = _judge_cause(profile, cause, problem)
    return list(by_cause.values())


def _cause_of(problem: Problem, findings: list[Found]) -> Found:
    """The finding that explains the problem best, or else the problem's own."""
    own = problem.found
    if own.rule is agent_loop.GIVES_UP:
        return own  # the error has passed, so what its own finding says is no longer true
    for one in findings:
        if one.step == own.step and one.cause == "setup" and one.rule.effect == "stops_if_first":
            return one  # such as a web page at a wrong URL
    # A fault of the server does not explain what the model did, nor the reverse.
    alike = [one for one in findings if blames_server(one) == blames_server(own)]
    likely = [one for code in problem.codes.split() for one in alike if one.code == code]
    if own.rule in (agent_loop.BROKEN, agent_loop.UNPROVEN):  # these name no cause themselves
        _, path = identity(own)
        blocking = [one for one in alike if one.step == own.step and one.rule.effect != "none"]
        at_the_place = [one for one in alike if path and identity(one)[1] == path]
        best_first = [*blocking, *likely, *at_the_place, own]
    else:
        same_code = [one for one in alike if one.code == own.code]
        best_first = [*likely, *same_code, own]
    return best_first[0]


def _judge_cause(profile: Profile, cause: Found, problem: Problem) -> Found:
    if not blames_server(cause) or cause.rule is lost_input.UNPROVEN:
        return cause
    harm = f"it {problem.effect}" if problem.effect else _INPUT_LOST
    if problem.limit:
        return limiting(profile, cause, harm, problem.limit)
    return breaking(profile, cause, harm)


def _is_replaced(finding: Found, deciding: list[Found], replies: Replies) -> bool:
    """Whether the loop as a whole has said more on this than one reply could."""
    if finding.rule is lost_input.PROMPT_TRUNCATED:
        return True  # `counts` judges that from several replies
    if finding.cause == "model" and any(one.severity == "fail" for one in deciding):
        return True
    if any(one.rule is agent_loop.GIVES_UP and one.step == finding.step for one in deciding):
        return True
    again = replies.second_try(finding)
    if finding.cause == "setup" and again and any(one.step == again.name for one in deciding):
        return True  # the second try has shown that it is not the setup
    return any(one.code == finding.code for one in deciding)


def _judge_other(profile: Profile, finding: Found, replies: Replies, is_finished: bool) -> Found:
    """For a finding that explains no problem of the loop."""
    if replies.got_through_again(finding):
        return harmless(profile, finding)
    exact_cause = replies.exact_cause(finding)
    # A finding on the form of an error's body has no effect, and no agent needs that form.
    is_refusal = replies.was_refused(finding) and finding.rule.effect != "none"
    if exact_cause or is_refusal:
        return judge_refusal(profile, finding, exact_cause)
    if finding.cause == "setup":
        return finding
    if is_finished:
        return harmless(profile, finding)
    return replace(finding, severity="note")  # whether it harms the agent was not seen
