"""Images and PDF files, wherever a request may hold them. These probes are in the group limits.

A gateway that translates a request tends to lose the parts that it does not know. So each
attachment is sent, and then one word in its place, and the token counts are compared.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ...probes.probe import Probe, Run, Script, Stage, script
from ...probes.prompts import FEW_TOKENS
from ...probes.rich.limits import GROUP
from ...probes.step import Step
from ...probes.suite import Suite
from ...report.model import Json
from ...rules.errors.variants import is_left_to_the_script
from ...wire.ask import Ask, Message
from ...wire.jsontext import dumps
from ...wire.reply import Reply
from ...wire.samples import GREEN_SQUARE
from . import attachment_rules as rules
from .attachment_forms import CHAT, MESSAGES, RESPONSES, Forms

Placing = Callable[[Json], Ask]

_WHERE = {"user": "a user's message", "tool": "a tool's result"}


def _step(suite: Suite, name: str, ask: Ask, **options: bool) -> Step:
    # Calibration settles the sampling members for the chat model only.
    return suite.counted_step(name, ask, FEW_TOKENS, model="vision", repeatable=False, **options)


def _control(suite: Suite, name: str, ask: Ask, after: Step) -> Step:
    return _step(suite, name, ask)._replace(completed_from=(after.name,), quotes_reply=False)


def _probe(
    suite: Suite, steps: tuple[Step, ...], summary: str, run: Script, capability: str
) -> Probe:
    has_tools = capability.startswith("tool-")
    probe = suite.probe(
        steps[0],
        GROUP,
        summary,
        (GROUP,),
        ("chat",),
        script=run,
        unless=("vision", *suite.names("tool-result")) if has_tools else ("vision",),
        opt_in=True,
        stage=Stage.LATE,
        exercises=suite.capabilities((capability,)),
    )
    return probe._replace(steps=steps)


def _accepted_images(reply: Reply) -> int:
    """The shrinker may have taken images out of a refused request."""
    if not reply.answered:
        return 0
    return dumps(reply.asked).count(GREEN_SQUARE.encoded.encode())


def _send_image(with_word: Step, with_image: Step) -> Run:
    image_reply = yield with_image
    if not _accepted_images(image_reply):
        return []
    word_reply = yield with_word
    return rules.check_image_seen(image_reply, without=word_reply)


def _image(forms: Forms, role: str, place: Placing) -> Probe:
    suite = forms.suite
    with_image = _step(suite, f"{role}-image", place(forms.image), shrink=True)
    with_word = _control(suite, f"{role}-image-as-word", place(forms.word), with_image)
    run = script(partial(_send_image, with_word), with_image=with_image)
    summary = f"an image in {_WHERE[role]} reaches the model"
    return _probe(suite, (with_image, with_word), summary, run, f"{role}-images")


def _send_file(where: str, with_word: Step, with_file: Step) -> Run:
    file_reply = yield with_file
    if not (file_reply.answered or is_left_to_the_script(file_reply)):
        return []
    word_reply = yield with_word
    return rules.check_file_seen(where, file_reply, without=word_reply)


def _file(forms: Forms, role: str, place: Placing) -> Probe:
    suite = forms.suite
    with_file = _step(suite, f"{role}-file", place(forms.file), may_be_refused=True)
    with_word = _control(suite, f"{role}-file-as-word", place(forms.word), with_file)
    run = script(partial(_send_file, _WHERE[role], with_word), with_file=with_file)
    summary = f"a PDF file in {_WHERE[role]} reaches the model, or is refused"
    return _probe(suite, (with_file, with_word), summary, run, f"{role}-files")


def _two_turns(earlier: Json, first: Json, second: Json) -> Ask:
    return Ask((CHAT.question(earlier), Message("assistant", "OK."), CHAT.question(first, second)))


def _send_several(one_less: dict[str, Step], no_images: Step, all_images: Step) -> Run:
    whole = yield all_images
    if _accepted_images(whole) < 3:
        return []
    controls = {}
    for what, step in one_less.items():
        controls[what] = yield step
    only_words = yield no_images
    return rules.check_each_image_seen(whole, controls, only_words)


def _several_images() -> Probe:
    suite, image, word = CHAT.suite, CHAT.image, CHAT.word
    whole = _step(suite, "several-images", _two_turns(image, image, image), shrink=True)
    earlier = _control(suite, "several-images-2", _two_turns(word, image, image), whole)
    beside = _control(suite, "several-images-3", _two_turns(image, word, image), whole)
    none = _control(suite, "several-images-as-words", _two_turns(word, word, word), whole)
    one_less = {"an image of an earlier turn": earlier, "one of two images in a message": beside}
    run = script(partial(_send_several, one_less, none), all_images=whole)
    summary = "an image of an earlier turn, and two in one message, all reach the model"
    return _probe(suite, (whole, earlier, beside, none), summary, run, "several-images")


def _probes() -> list[Probe]:
    # The probe `vision` has an image in a user's message of chat.
    probes = [_several_images(), _file(CHAT, "user", CHAT.in_message)]
    for forms in (RESPONSES, MESSAGES):
        for role, place in (("user", forms.in_message), ("tool", forms.in_result)):
            probes += [_image(forms, role, place), _file(forms, role, place)]
    return probes


PROBES = _probes()
