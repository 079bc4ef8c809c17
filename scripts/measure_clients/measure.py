"""What one fault does to one SDK: in its plain calls, and in each of its helpers."""

from __future__ import annotations

from collections.abc import Iterable

from outcomes import OK, outcome
from real_servers.install import say
from scenarios import Scenario, helpers_for, speaks
from sightings import Sighting
from trials import Trial, Trials

from llm_handshake.dialects.chat.choices import choices_of
from llm_handshake.mock.faults import Fault
from llm_handshake.report.model import ANTHROPIC_SDKS
from llm_handshake.verdicts.clients.refusals import STATUS_ERROR
from llm_handshake.verdicts.clients.table import Effect

ByCall = dict[str, Effect]  # by helper, and under "" for plain calls
_WORST_FIRST = ("raises", "wrong", "ok")
# The mock refuses a broken message. A real server may do so with another status, or not at all.
_REPLAY_REFUSED = Effect("raises", "on the second turn, if the server checks the replayed message")


class Measurer:
    """Measures one SDK."""

    def __init__(self, trials: Trials) -> None:
        self.trials = trials
        self.client = trials.driver.client
        self._healthy: dict[Scenario, Trial | None] = {}

    def measure(self, fault: Fault, sighting: Sighting) -> ByCall:
        """A call is left out if the fault changed nothing that it sent or received."""
        effects: ByCall = {}
        for scenario in sighting.scenarios:
            if not speaks(self.client, scenario):
                continue
            for helper in ("", *helpers_for(self.client, scenario)):
                effect = self._effect(fault, sighting, scenario._replace(helper=helper))
                if effect:
                    effects[helper] = worst([effects.get(helper, OK), effect])
        return effects

    def _effect(self, fault: Fault, sighting: Sighting, scenario: Scenario) -> Effect | None:
        healthy = self._healthy_trial(scenario)
        if healthy is None:
            return None
        trial = self.trials.run(scenario, fault)
        if trial.fingerprint() == healthy.fingerprint():
            # This SDK sends the body as it is, so its own headers have spared it the refusal.
            return OK if sighting.refused and self.client in ANTHROPIC_SDKS else None
        against_server = [
            finding
            for finding in sighting.findings
            if finding.cause != "model" and finding.severity != "note"
        ]
        replies = [sent.reply(scenario.api) for sent in trial.traffic]
        effect = outcome(trial.answer, healthy.answer, replies, against_server)
        if effect.text == STATUS_ERROR and not sighting.refused and len(replies) > 1:
            return _REPLAY_REFUSED
        return effect

    def _healthy_trial(self, scenario: Scenario) -> Trial | None:
        """None if the SDK cannot make this request, even of a healthy server."""
        if scenario not in self._healthy:
            trial = self.trials.run(scenario)
            usable = not trial.answer.get("unsupported")
            problem = _problem(scenario, trial) if usable else ""
            if problem:
                say(f"left out, as {self.client} fails it on the healthy mock: {problem[:200]}")
                say(f"  {scenario.helper or 'plain call'} {scenario.body[:200]}")
            self._healthy[scenario] = trial if usable and not problem else None
        return self._healthy[scenario]


def _problem(scenario: Scenario, trial: Trial) -> str:
    """Why a healthy run is no yardstick: the SDK raised, or did not pass on what the mock sent."""
    replies = [sent.reply(scenario.api) for sent in trial.traffic]
    error = trial.answer.get("error")
    if error:
        deserved = len(replies) == 1 and replies[0].refused and error["status"] == replies[0].status
        if not deserved:
            return str(error)
    for turn, reply in zip(trial.answer["turns"], replies, strict=False):
        choices = reply.turns if scenario.api == "messages" else choices_of(reply)
        for choice in choices[:1]:
            same_calls = len(turn.get("calls", ())) == len(choice.calls)
            was_cut = choice.ending_word in ("length", "max_tokens")
            if (turn["text"] or "") != choice.text or not (same_calls or was_cut):
                return f"it got {turn}"
    return outcome(trial.answer, trial.answer, replies, ()).text


def worst(effects: Iterable[Effect]) -> Effect:
    return min(effects, key=lambda effect: _WORST_FIRST.index(effect.outcome))


def summarise(measured: Iterable[ByCall]) -> Effect | None:
    """One client's worst effect. It has a limit if plain calls were measured and are unharmed."""
    by_call: ByCall = {}
    for effects in measured:
        for call, effect in effects.items():
            by_call[call] = worst([by_call.get(call, OK), effect])
    if not by_call:
        return None
    plain = by_call.pop("", None)
    harmed = {helper: effect for helper, effect in sorted(by_call.items()) if effect != OK}
    if not harmed:
        return plain
    helper = min(harmed, key=lambda name: _WORST_FIRST.index(harmed[name].outcome))
    effect = harmed[helper]
    if plain == OK:
        names = " or ".join(f"`{name}`" for name in harmed)
        return effect._replace(limit=f"not with the {names} helper")
    if plain is None or effect.text == STATUS_ERROR:
        return effect
    if plain.outcome == "wrong" and effect.outcome == "raises":
        return effect._replace(text=f"{effect.text} (in the {helper} helper)")
    return plain
