"""Whether an agent gets round a refusal: by itself, with a setting, or not at all."""

from __future__ import annotations

import re
from dataclasses import replace

from ..findings.rule import Found
from ..rules.errors import status
from ..rules.errors.causes import COMBINATION_REJECTED, SEARCH_CUT_SHORT
from ..rules.errors.complaints import complaint
from .marking import blames_server, breaking, harmless, is_small_context, limiting
from .profile import Profile
from .replies import ExactCause
from .setup import ONLY_WITH

_NO_ANSWER = "its usual request gets no answer"
_OTHER_HEADER = "Check the key. If it is right, {} may be refused: try --auth-header Authorization."
_CUT_SHORT = (
    "{} gets past some refusals, by itself or with a setting. To see whether this is one, "
    "run again with a higher --max-requests or --max-cost, if you set one."
)


def judge_refusal(profile: Profile, finding: Found, cause: ExactCause | None) -> Found:
    if finding.rule is status.KEY_REJECTED and profile.key_header != "Authorization":
        return replace(finding, hint=_OTHER_HEADER.format(profile.key_header))
    if is_small_context(finding) or finding.rule is status.TOKEN_FIELD_REJECTED:
        return breaking(profile, finding, _NO_ANSWER)
    if not blames_server(finding):
        return finding  # a wrong key or model name says nothing about the server
    if cause:  # if the request is still refused without this cause, another finding says so
        if _is_dispensable(profile, finding, cause):
            message = f"{finding.message} {profile.title} gets past this by itself."
            return harmless(profile, replace(finding, message=message))
        setting = _setting_for(profile, finding)
        if setting:
            return limiting(profile, finding, _NO_ANSWER, ONLY_WITH + setting)
    if finding.seen.endswith(SEARCH_CUT_SHORT):
        return replace(finding, hint=_CUT_SHORT.format(profile.title))
    return breaking(profile, finding, _NO_ANSWER)


def _is_dispensable(profile: Profile, finding: Found, cause: ExactCause) -> bool:
    refusal = cause.refusal
    if refusal.status not in (400, 422):
        return False
    taken_out = refusal.asked.keys() - cause.repaired.asked.keys()
    if finding.rule is COMBINATION_REJECTED and taken_out:
        return False  # it was accepted without the other part, which the agent keeps
    refused = f"{finding.path} {finding.seen}"
    return any(
        re.search(one.part, refused) and re.search(one.wording, complaint(refusal))
        for one in profile.dispensable
    )


def _setting_for(profile: Profile, finding: Found) -> str:
    accepted = re.search(r"(\d+) was accepted", finding.seen)
    for setting in profile.settings:
        if not re.fullmatch(setting.path, finding.path):
            continue
        if accepted:
            return setting.line.format(accepted=accepted[1])
        if "{accepted}" not in setting.line:
            return setting.line
    return ""
