"""Why a request was refused.

A cause is named on two kinds of evidence, and what the request happens to hold is neither:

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
from .complaints import complaint, demanded_member, refused_paths
from .refusal_rules import FEATURE_REJECTED, REQUEST_REJECTED

# With one of these error codes, the server has the feature and refuses only the value.
_WRONG_VALUE = re.compile(r"_(above_max|below_min)_|invalid_type|_not_found|missing_required")


def check(reply: Reply) -> Found:
    """The finding for a refusal that is not about the setup."""
    status = f"HTTP {reply.status}" if reply.status else "an error, saved without its status"
    paths = named_paths(reply)
    feature = refused_feature(reply)
    if feature is None and paths:
        path = next(iter(paths.values()))
        return REQUEST_REJECTED.at(path, "HTTP 200", f"{status}, and its error names this member")
    demanded = demanded_member(reply)
    if feature is None and demanded:
        seen = f"{status}, and its error asks for `{demanded}`, which the request does not have"
        return REQUEST_REJECTED.at("status", "HTTP 200", seen)
    if feature is None:
        return REQUEST_REJECTED.at("status", "HTTP 200", f"{status}; the cause is unknown")

    members = _members_of(feature, reply)
    named = [paths[member] for member in members if member in paths]
    if feature.rule is FEATURE_REJECTED and not named:
        return FEATURE_REJECTED.at("status", "HTTP 200", f"{status} for {feature.label}")
    path = named[0] if named else members[0]
    if feature.rule in (REQUEST_REJECTED, FEATURE_REJECTED):
        return feature.rule.at(path, "HTTP 200", f"{status} for {feature.label}")
    finding = feature.rule.at(path, "HTTP 200", status)
    if feature is reply.expected.tests:
        return finding
    return at_least_a_warning(finding)


def _members_of(feature: Feature, reply: Reply) -> list[str]:
    """The request members that hold the feature, by the names that this API has for them."""
    return [reply.api.member_names.get(member, member) for member in feature.members]


def at_least_a_warning(finding: Found) -> Found:
    """A refusal is a mere note only for a probe that takes it as a good answer."""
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
        return None if members.isdisjoint(_members_of(tested, reply)) else tested
    return tested if reply.expected.has_control else None


def named_feature(reply: Reply) -> Feature | None:
    named = [feature for feature in reply.api.features if _is_named(feature, reply)]
    if reply.expected.tests in named:
        return reply.expected.tests
    is_probe_value = reply.expected.tests is not None  # a probe's values are valid
    if _WRONG_VALUE.search(complaint(reply, ("code",))) and not is_probe_value:
        return None
    return named[0] if named else None


def _is_named(feature: Feature, reply: Reply) -> bool:
    text = complaint(reply, ("param", "message"))
    if not (re.search(feature.wording, text) and feature.is_in(reply.ask)):
        return False
    members = named_paths(reply).keys()
    if members:
        return _is_about(feature, reply, list(members))
    # A feature with a member of its own is named only by that member: "user" is a role too.
    return not any(re.search(feature.wording, member) for member in _members_of(feature, reply))


def _is_about(feature: Feature, reply: Reply, members: list[str]) -> bool:
    """An error that names several members may be about their combination, which is no feature."""
    own = _members_of(feature, reply)
    if feature is reply.expected.tests:
        return any(member in own for member in members)
    return all(member in own for member in members)
