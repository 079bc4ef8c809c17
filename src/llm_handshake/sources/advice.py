"""What an error's wording adds to its finding, and the command that would settle it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ..catalogue.symptoms import Fault, Match, matches, names_a_cause, settling_command
from ..findings.rule import Found
from ..rules.errors.complaints import complaint
from ..wire.reply import Reply

Faults = Callable[[], Sequence[Fault]]  # they are loaded only when there is an error to explain


def advice_on(reply: Reply, findings: list[Found], faults: Faults) -> tuple[str, str]:
    """A sentence on another cause that the message suggests, or "", and a command to run next."""
    known = faults()
    rule = findings[0].rule
    likely = matches(complaint(reply), known, with_sdks=False)
    same_rule = [match for match in likely if match.rule is rule]
    suggests_another_rule = bool(likely) and likely[0].rule is not rule
    if rule.cause == "setup" or not suggests_another_rule:
        return "", settling_command(same_rule or [Match(rule, score=1, basis="")], known)
    command = settling_command(likely[:1], known)
    if not names_a_cause(likely[0]):
        return "", command
    guess = likely[0].rule
    advice = likely[0].advice or f"{guess.message} {guess.workaround or guess.fix}"
    return f"Its wording suggests {guess.code}, but does not prove it. {advice}", command
