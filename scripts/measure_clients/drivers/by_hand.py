"""The loop that an application writes to read a stream without a helper.

It skips a chunk that has no choices, and trusts the rest to be as the SDK's types say.
by_hand.mjs is the same for Node.
"""

from serve import Unsupported

_ENDINGS = ("response.completed", "response.incomplete", "response.failed")


class Record(dict):
    """Reads like an SDK's object, and can be sent back as JSON."""

    def __getattr__(self, name):
        if name not in self:
            raise AttributeError(name)
        return self[name]


def join_chunks(chunks, body):
    """The completion that the chunks add up to, and its text."""
    if body.get("n", 1) > 1:
        raise Unsupported
    text, calls, logprobs = "", {}, []
    finish = usage = None
    for chunk in chunks:
        usage = getattr(chunk, "usage", None) or usage
        if not chunk.choices:
            continue
        choice = chunk.choices[0]
        text += choice.delta.content or ""
        for fragment in choice.delta.tool_calls or ():
            _add_fragment(calls, fragment)
        if getattr(choice, "logprobs", None):
            logprobs += choice.logprobs.content or ()
        finish = choice.finish_reason or finish
    message = Record(role="assistant", content=text or None, tool_calls=list(calls.values()))
    whole = Record(index=0, message=message, finish_reason=finish)
    whole["logprobs"] = Record(content=logprobs or None)
    return Record(choices=[whole], usage=usage), text


def _add_fragment(calls, fragment):
    empty = Record(id=None, type="function", function=Record(name=None, arguments=""))
    call = calls.setdefault(fragment.index, empty)
    call["id"] = fragment.id or call.id
    if fragment.function:
        call.function["name"] = fragment.function.name or call.function.name
        call.function["arguments"] += fragment.function.arguments or ""


def join_events(events):
    """The final response of a Responses stream, and the text of its deltas."""
    shown, response = "", None
    for event in events:
        if event.type == "response.output_text.delta":
            shown += event.delta
        elif event.type in _ENDINGS:
            response = event.response
    return response or Record(id=None, status=None, output=[], output_text=shown), shown
