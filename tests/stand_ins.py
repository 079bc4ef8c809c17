"""The mock behind a kind of provider. Its rule may raise an error, or edit the request."""

import threading
from contextlib import contextmanager
from unittest import mock

from llm_handshake.engine import schedule, throttle
from llm_handshake.mock import MockServer
from llm_handshake.mock.messages import refusal

CHAT = "/chat/completions"
LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")


class StandIn(MockServer):
    """`rule` sees each request to the chat model, one at a time."""

    def __init__(self, rule=None, **options):
        super().__init__(**options)
        self.rule = rule
        self.answered = []  # the bodies of the requests that ran the model
        self._lock = threading.Lock()

    def respond(self, request):
        is_for_the_model = request.method == "POST" and request.body.get("model") == "mock-chat"
        if is_for_the_model and self.rule:
            with self._lock:
                self.rule(request)
        reply = super().respond(request)
        if is_for_the_model:
            self.answered.append(request.sent)
        return reply

    @property
    def posted(self):
        return [request.sent for request in self.requests if request.method == "POST"]


def limit_of(body):
    return next((body[name] for name in LIMITS if name in body), None)


def refusing(when, message="Bad request.", status=400, headers=None, **members):
    def rule(request):
        if request.route == CHAT and when(request):
            raise error(message, status, headers, **members)

    return rule


def error(message, status, headers=None, **members):
    early = refusal(message, status, **members)
    early.reply.headers.update(headers or {})
    return early


def all_of(*rules):
    def rule(request):
        for one in rules:
            one(request)

    return rule


@contextmanager
def still_clock():
    """Time passes only when the run has nothing to do but wait."""
    now = [0.0]

    def skip_the_wait(run):
        if not run.in_flight:
            now[0] += run._throttle.seconds_to_wait() + 0.001

    with (
        mock.patch.object(throttle, "clock", lambda: now[0]),
        mock.patch.object(schedule, "_POLL_SECONDS", 0.001),
        mock.patch.object(schedule.Pass, "_show_waiting", skip_the_wait),
    ):
        yield


class Window:
    """A limit on what may be spent in any minute, or in another period."""

    def __init__(self, most, say_wait, cost=lambda body: 1, seconds=60):
        self.most, self.say_wait, self.cost = most, say_wait, cost
        self.seconds = seconds
        self.spent = []  # (time, amount)
        self.refusals = 0

    def __call__(self, request):
        now = throttle.clock()
        self.spent = [(then, amount) for then, amount in self.spent if now - then < self.seconds]
        amount = self.cost(request.body)
        kept = list(self.spent)
        wait = 0
        while sum(cost for _, cost in kept) + amount > self.most:
            wait = kept.pop(0)[0] + self.seconds - now
        if wait:
            self.refusals += 1
            message, headers = self.say_wait(wait)
            raise error(message, 429, headers, code="rate_limit_exceeded")
        self.spent.append((now, amount))


class Bucket:
    """A limit that refills evenly: one request for each `period` seconds."""

    def __init__(self, size, period):
        self.size, self.period = size, period
        self.level, self.filled = size, 0.0

    def __call__(self, request):
        now = throttle.clock()
        self.level = min(self.size, self.level + (now - self.filled) / self.period)
        self.filled = now
        if self.level < 1:
            wait = (1 - self.level) * self.period
            raise error("Slow down.", 429, {"retry-after-ms": str(int(wait * 1000) + 1)})
        self.level -= 1
