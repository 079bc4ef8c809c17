"""What an error's wording adds to its finding, and the command that would settle it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ..catalogue.symptoms import Fault, Match, matches, names_a_cause, settling_command
from ..findings.rule import Found
from ..rules.errors.complaints import complaint
from ..wire.reply import Reply

Faults = Callable[[], Sequence[Fault]]  # they are loaded only when there is an error to explain


def advice_on(reply: Reply, findings: list[Found], faults: Faults) -> tuple[str, str]:
    """A sentence, which may be empty, and a command."""
    known = faults()
    rule = findings[0].rule
    likely = matches(complaint(reply), known, with_sdks=False)
    own = [match for match in likely if match.rule is rule]
    if rule.cause == "setup" or not likely or likely[0] in own:
        return "", settling_command(own or [Match(rule, 1, "")], known)
    command = settling_command(likely[:1], known)
    if not names_a_cause(likely[0]):
        return "", command
    guess = likely[0].rule
    sentence = f"Its wording suggests {guess.code}, but does not prove it. {guess.message}"
    return f"{sentence} {guess.workaround or guess.fix}", command
