"""The only probe of `all` that stores anything on the server. It then deletes what it stored."""

from __future__ import annotations

from collections.abc import Generator
from functools import partial

from ...findings.rule import Findings, Topic, openapi
from ...http.exchange import Request
from ...probes.ids import with_id
from ...probes.probe import Probe, Run, script
from ...probes.prompts import FILLER, GREETING
from ...probes.step import Step, fixed_step
from ...probes.suite import Suite
from ...rules.turn.consistency import check_ids
from ...rules.turn.lost_input import PREVIOUS_IGNORED, check_delivered
from ...wire.api import STATUS_ONLY
from ...wire.ask import Ask, user
from ...wire.reply import Reply
from . import features

TOPIC = Topic("Responses: stored responses", order=5)

NOT_DELETED = TOPIC.rule(
    "response_not_deleted",
    "warn",
    "server",
    "A stored response cannot be deleted.",
    why="Callers cannot remove their data. This probe's synthetic prompt stays on the server.",
    fix="Serve DELETE /responses/{id}.",
    bad="405 for DELETE /responses/resp_1",
    good='{"id": "resp_1", "deleted": true}',
    source=openapi("deleteResponse"),
)

_ID = "<response id>"
_DELETE_REQUEST = Request("DELETE", f"/responses/{_ID}", status_only=True)


def delete_step(name: str, after: Step) -> Step:
    return fixed_step(name, STATUS_ONLY, _DELETE_REQUEST, completed_from=(after.name,))


def delete(template: Step, response_id: str) -> Generator[Step, Reply, Reply | None]:
    """A part of a script. It sends nothing for an id that is not safe in a route."""
    request = with_id(_DELETE_REQUEST, _ID, response_id)
    if request is None:
        return None
    return (yield template.sending(request))


def probe(suite: Suite) -> Probe:
    ask = Ask(user(f"{FILLER} {GREETING}"), members={"store": True})
    store = suite.counted_step("store", ask, tests=features.STORE)
    follow_up = _follow_up(suite, _ID)._replace(completed_from=(store.name,))
    deletion = delete_step("responses-delete", after=follow_up)
    run = partial(_continue_and_delete, suite, deletion)
    return Probe(
        follow_up.name,
        "responses",
        "previous_response_id brings back a stored turn, which is then deleted",
        (store, follow_up, deletion),
        script=script(run, store=store, short=suite.greeting),
        exercises=("stored-turns",),
    )


def _follow_up(suite: Suite, response_id: str) -> Step:
    ask = Ask(user(GREETING), members={"previous_response_id": response_id})
    return suite.counted_step("previous", ask, tests=features.PREVIOUS)


def _continue_and_delete(suite: Suite, template: Step, store: Step, short: Step) -> Run:
    stored = yield store
    response_id = stored.id
    if not (stored.answered and response_id):
        return []
    follow_up = yield _follow_up(suite, response_id)
    deletion = yield from delete(template, response_id)
    short_reply = yield short
    return _check(stored, follow_up, deletion, short_reply)


def _check(stored: Reply, follow_up: Reply, deletion: Reply | None, short: Reply) -> Findings:
    if follow_up.id:
        yield from check_ids(stored, short, follow_up)
    else:
        yield from check_ids(stored, short)
    lost = list(check_delivered(PREVIOUS_IGNORED, follow_up, short, short, stored))
    yield from lost
    # A server that kept nothing has nothing to delete.
    if lost or not follow_up.answered or deletion is None:
        return
    if deletion.refused and deletion.status != 429:
        yield NOT_DELETED.at("status", "HTTP 200", f"HTTP {deletion.status}", step=deletion.step)
