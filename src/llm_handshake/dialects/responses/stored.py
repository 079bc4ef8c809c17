"""The only probe that stores anything on the server. It deletes that again."""

from __future__ import annotations

from functools import partial

from ...http.exchange import Request
from ...probes.ids import with_id
from ...probes.probe import Probe, Run, script
from ...probes.prompts import FILLER, GREETING
from ...probes.step import Step, fixed_step
from ...probes.suite import Suite
from ...wire.api import STATUS_ONLY
from ...wire.ask import Ask, user
from ...wire.jsontext import as_text
from . import features
from .finished import check_previous

_ID = "<response id>"
_DELETE_REQUEST = Request("DELETE", f"/responses/{_ID}", status_only=True)
_DELETE = fixed_step(
    "responses-delete", STATUS_ONLY, _DELETE_REQUEST, completed_from=("responses-previous",)
)


def probe(suite: Suite) -> Probe:
    ask = Ask(user(f"{FILLER} {GREETING}"), members={"store": True})
    store = suite.counted_step("store", ask, tests=features.STORE)
    follow_up = _follow_up(suite, _ID)._replace(completed_from=(store.name,))
    return Probe(
        follow_up.name,
        "responses",
        "previous_response_id brings back a stored turn, which is then deleted",
        (store, follow_up, _DELETE),
        script=script(partial(_continue_and_delete, suite), store=store, short=suite.greeting),
        exercises=("stored-turns",),
    )


def _follow_up(suite: Suite, response_id: str) -> Step:
    ask = Ask(user(GREETING), members={"previous_response_id": response_id})
    return suite.counted_step("previous", ask, tests=features.PREVIOUS)


def _continue_and_delete(suite: Suite, store: Step, short: Step) -> Run:
    stored = yield store
    response_id = as_text(stored.body.get("id"))
    if not (stored.answered and response_id):
        return []
    follow_up = yield _follow_up(suite, response_id)
    deletion = None
    request = with_id(_DELETE_REQUEST, _ID, response_id)
    if request:
        deletion = yield _DELETE.sending(request)
    return check_previous(stored, follow_up, deletion, short=(yield short))
