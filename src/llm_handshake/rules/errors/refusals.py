"""Why a request was refused.

A feature is not blamed only because the request has it. There are two kinds of evidence:

1. The server's error names a feature or a member that the request has.
2. A probe says that its request adds only one feature to a request that the server accepts.
   engine/experiments.py takes this back if the run saw no such request accepted.

When the two disagree, the error wins. With neither, the finding says that the cause is not known.
"""

from __future__ import annotations

import re
from dataclasses import replace

from ...findings.rule import Found
from ...wire.expectation import Feature
from ...wire.reply import Reply
from .complaints import complaint, demanded_member, demands_stream, refused_paths
from .refusal_rules import FEATURE_REJECTED, REQUEST_REJECTED

# With one of these error codes, the server has the feature and refuses only the value.
_WRONG_VALUE = re.compile(r"_(above_max|below_min)_|invalid_type|_not_found|missing_required")


def check(reply: Reply) -> Found:
    """The finding for a refusal that is not about the setup."""
    status = f"HTTP {reply.status}" if reply.status else "an error, saved without its status"
    feature = refused_feature(reply)
    if feature is None:
        return _finding_without_feature(reply, status)
    return _finding_for_feature(feature, reply, status)


def _finding_without_feature(reply: Reply, status: str) -> Found:
    paths = list(named_paths(reply).values())
    if paths:
        seen = f"{status}, and its error names this member"
        return REQUEST_REJECTED.at(paths[0], "HTTP 200", seen)
    if demands_stream(reply):
        seen = f"{status} for a request that is not streamed, and its error speaks of streaming"
        return REQUEST_REJECTED.at("stream", "HTTP 200", seen)
    demanded = demanded_member(reply)
    if demanded:
        seen = f"{status}, and its error asks for `{demanded}`, which the request does not have"
        return REQUEST_REJECTED.at("status", "HTTP 200", seen)
    return REQUEST_REJECTED.at("status", "HTTP 200", f"{status}; the cause is unknown")


def _finding_for_feature(feature: Feature, reply: Reply, status: str) -> Found:
    paths = named_paths(reply)
    members = members_of(feature, reply)
    named = [paths[member] for member in members if member in paths]
    if feature.rule is FEATURE_REJECTED and not named:
        return FEATURE_REJECTED.at("status", "HTTP 200", f"{status} for {feature.label}")
    path = named[0] if named else members[0]
    if feature.rule in (REQUEST_REJECTED, FEATURE_REJECTED):  # their messages name no feature
        return feature.rule.at(path, "HTTP 200", f"{status} for {feature.label}")
    finding = feature.rule.at(path, "HTTP 200", status)
    if feature is reply.expected.tests:
        return finding
    return at_least_a_warning(finding)


def members_of(feature: Feature, reply: Reply) -> list[str]:
    """The request members that hold the feature, by the names that this API has for them."""
    return [reply.api.member_names.get(member, member) for member in feature.members]


def at_least_a_warning(finding: Found) -> Found:
    """A refusal stays a note only in a probe for which a refusal is a right answer."""
    return replace(finding, severity="warn") if finding.severity == "note" else finding


def named_paths(reply: Reply) -> dict[str, str]:
    """What the error names besides the model, which many errors mention in passing."""
    return {member: path for member, path in refused_paths(reply).items() if member != "model"}


def refused_feature(reply: Reply) -> Feature | None:
    """The feature that the error names, or else the one that the probe tests."""
    named = named_feature(reply)
    tested = reply.expected.tests
    if named or tested is None:
        return named
    members = named_paths(reply).keys()
    if members:
        return None if members.isdisjoint(members_of(tested, reply)) else tested
    return tested if reply.expected.has_control else None


def named_feature(reply: Reply) -> Feature | None:
    """The feature that the error's wording names. Of several, the tested one comes first."""
    named = [feature for feature in reply.api.features if _is_named(feature, reply)]
    if reply.expected.tests in named:
        return reply.expected.tests
    may_have_wrong_value = reply.expected.tests is None  # a probe's values are valid
    if may_have_wrong_value and _WRONG_VALUE.search(complaint(reply, ("code",))):
        return None
    return named[0] if named else None


def _is_named(feature: Feature, reply: Reply) -> bool:
    text = complaint(reply, ("param", "message"))
    if not (re.search(feature.wording, text) and feature.is_in(reply.ask)):
        return False
    members = named_paths(reply).keys()
    if members:
        return _is_about(feature, reply, list(members))
    # The error names no member. If the wording is a member's name, it was only an everyday word.
    return not any(re.search(feature.wording, member) for member in members_of(feature, reply))


def _is_about(feature: Feature, reply: Reply, members: list[str]) -> bool:
    """An error that names several members may be about their combination, which is no feature."""
    own = members_of(feature, reply)
    if feature is reply.expected.tests:
        return any(member in own for member in members)
    return all(member in own for member in members)
