"""What the server's own error says about its cause.

The error's text is called its complaint. It is searched, and never shown.

An error names a request member in its `param`, in a pydantic `loc`, or in its wording. The first
two are exact, so they win. A name counts only if the request has that member.
"""

from __future__ import annotations

import re
from typing import Any

from ...findings.rule import Topic
from ...wire.jsontext import as_text, loads_or_none
from ...wire.reply import Reply

TOPIC = Topic("Errors that the model causes", order=4)

OUTPUT_DISCARDED = TOPIC.rule(
    "output_discarded",
    "warn",
    "model",
    "The server could not parse the model's call or JSON, and discarded it.",
    why="The request was accepted and the model ran, but its output was malformed or cut off.",
    fix="Run again, with a higher --max-output-tokens or a more capable model.",
    bad='400 {"error": {"code": "tool_use_failed"}}',
    good="a tool call",
    source="https://github.com/tashfeenahmed/freellmapi/pull/291",
    effect="blocks",
)

_MAX_CHARACTERS = 2000
# What follows these is a copy of the request, or a list of the members that are allowed.
_NOT_THE_CAUSE = re.compile(
    r"""['"]input['"]: [{\[]|input_value=|expected one of|\bsupported (param|field|argument)"""
)
_CAMEL_CASE = re.compile(r"\b[a-z]{1,20}(?:[A-Z][a-z]{0,20}){1,3}\b")
_OUT_OF_TOKENS = re.compile(r"could not finish.{0,80}limit was reached")  # OpenAI
_LIMIT_TOO_LOW = re.compile(
    r"max_\w*tokens.{0,80}(minimum|at least|greater than|>=|too (small|low))|_below_min_"
)
_LEAST_LIMIT = re.compile(
    r"(?:at least|>=|or equal to|minimum(?: value)?(?: of| is|:)?|(?P<above>greater than|>))"
    r" ?(?P<number>\d{1,6})\b"
)
_THINKING = re.compile(r"think|reason(ing|er)")
_UNPARSED_OUTPUT = re.compile(
    r"tool_use_failed|json_validate_failed|output_parse_failed"  # Groq
    r"|error parsing tool call"  # Ollama
    r"|failed to parse input at pos|output that does not match the expected"  # llama-server
    r"|validation errors? for list\[function"  # vLLM, for a forced call
)
# These can also be said of a broken call in the request's history.
_UNPARSED_CALL = re.compile(
    r"(failed to|unable to|could not|cannot|error) pars\w+ (the |a )?(model's )?"
    r"((tool|function).calls?\b(?! ids?\b)|(model|generated) output)"
    r"|(tool|function).call pars\w+ (failed|error)"
    r"|model (produced|generated) an? (invalid|malformed)"
    r"|(invalid json|tool error): eof while parsing"  # vLLM and TGI, for a call that was cut off
)

# Such as tools[0].function.strict, or any single word.
_PATH = re.compile(r"(?<![\w.\\/-])[a-z_]\w*(?:\.\w+|\[\d+\])*", re.ASCII)
# pydantic's `loc`, as a list or as a dotted path.
_LOCATION = re.compile(r"""['"]loc['"]: (?:[(\[]['"]body['"], ([^)\]]+)|['"](body\.[\w.]+))""")
# What FastAPI and Go put before a member's name.
_WHOLE_BODY = re.compile(r"^(body|\w*request)\.", re.IGNORECASE)
# These members are also everyday words, as in "this model" or "between user and assistant".
_EVERYDAY_WORDS = frozenset(
    [
        "audio",
        "documents",
        "file",
        "format",
        "image",
        "include",
        "input",
        "instructions",
        "message",
        "messages",
        "metadata",
        "model",
        "n",
        "prompt",
        "provider",
        "query",
        "reasoning",
        "stop",
        "store",
        "stream",
        "system",
        "text",
        "thinking",
        "user",
    ]
)
# What shows that an everyday word is used as a member's name.
_BEFORE_A_NAME = re.compile(r"\b(field|param|parameter|argument|supplied|property|key)s?:? $")
_AFTER_A_NAME = re.compile(r" (param|field|argument|sequence)")
_STARTS_A_CLAUSE = re.compile(r"(^|[.:,] )$")
_VERB = re.compile(r":| (is|are|must|should|cannot|can only|may)\b| ?[>=]")
_SNAKE_CASE = r"""\W{1,3}([a-z]{2,16}(?:_[a-z]{2,16}){1,2})\b"""
_DEMANDS = (
    re.compile(_SNAKE_CASE + r"\W{0,2}(?: (?:param\w*|field|argument))? is (?:required|missing)"),
    re.compile(
        r"\b(?:needs|requires|missing|must (?:provide|specify|set))"
        r"(?: (?:the|an?|required|param\w*|field|argument)\b)*" + _SNAKE_CASE
    ),
)
# Members that errors describe in words.
_DESCRIPTIONS = {
    "tools": r"tool use|(tool|function).calling",
    "tool_choice": r"tool choice",
    "response_format": r"response format|json mode|structured output",
    "stream": r"support streaming|streaming (is )?not supported",
    "previous_response_id": r"previous response|response with id",
}


def complaint(reply: Reply, members: tuple[str, ...] = ("code", "type", "param", "message")) -> str:
    """These members of the error as one lower-case text."""
    text = " ".join(as_text(reply.error.get(name))[:_MAX_CHARACTERS] for name in members)
    text = _CAMEL_CASE.sub(lambda word: _as_in_request(word[0], reply), text)
    text = text.lower().replace("\N{NO-BREAK SPACE}", " ")  # from a copy of a web page
    return _NOT_THE_CAUSE.split(text, maxsplit=1)[0]


def _as_in_request(word: str, reply: Reply) -> str:
    """A server that is built on protobuf says topP for the request's top_p."""
    member = re.sub("([A-Z])", r"_\1", word).lower()
    return member if member in reply.asked else word


def refused_members(reply: Reply) -> set[str]:
    """The top-level request members that the error names."""
    return set(refused_paths(reply))


def refused_paths(reply: Reply) -> dict[str, str]:
    """For each top-level member that the error names, the path to the part that it names."""
    if reply.answered:
        return {}
    message = as_text(reply.error.get("message"))[:_MAX_CHARACTERS]
    locations = [as_list or dotted for as_list, dotted in _LOCATION.findall(message)]
    for names in ([as_text(reply.error.get("param"))], locations):
        paths = _in_request(names, reply)
        if paths:
            return paths
    return _in_request(_names_in(complaint(reply, ("message",))), reply)


def demanded_member(reply: Reply) -> str:
    """A member that the error asks for and that the request has nowhere, such as a vendor's own."""
    request = reply.exchange.request
    if not (request and request.body):
        return ""
    text = " " + complaint(reply, ("message",))
    for pattern in _DEMANDS:
        for match in pattern.finditer(text):
            if match[1].encode() not in request.body.lower():
                return match[1]
    return ""


def _names_in(text: str) -> list[str]:
    names = [match[0] for match in _PATH.finditer(text) if _is_used_as_a_name(match)]
    described = [name for name, words in _DESCRIPTIONS.items() if re.search(words, text)]
    return names + described


def _is_used_as_a_name(match: re.Match[str]) -> bool:
    if match[0] not in _EVERYDAY_WORDS:
        return True
    before = match.string[: match.start()][-20:]
    after = match.string[match.end() :]
    is_quoted = before.endswith(("'", '"', "`")) and after.startswith(before[-1])
    if is_quoted:  # it is a name, unless it is a value such as the role 'user'
        return not before[:-1].endswith(("role ", "role: ", "variant ", "expected "))
    if _BEFORE_A_NAME.search(before) or _AFTER_A_NAME.match(after):
        return True
    return bool(_STARTS_A_CLAUSE.search(before) and _VERB.match(after))


def _in_request(names: list[str], reply: Reply) -> dict[str, str]:
    """The paths that the request has among these names, by top-level member."""
    paths: dict[str, str] = {}
    for name in names:
        path = _WHOLE_BODY.sub("", name[:_MAX_CHARACTERS])
        steps = re.findall(r"\w{1,64}", path, re.ASCII)
        if steps and steps[0] in reply.asked:
            paths.setdefault(steps[0], _existing_path(steps, reply.asked))
    return paths


def _existing_path(steps: list[str], value: Any) -> str:
    """As much of the path as the request has, so that none of the server's own text is kept."""
    path = ""
    for step in steps:
        if isinstance(value, dict) and step in value:
            path += f".{step}"
            value = value[step]
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            path += f"[{int(step)}]"
            value = value[int(step)]
        else:
            break
    return path.removeprefix(".")


def _says(pattern: re.Pattern[str], reply: Reply, statuses: tuple[int, ...] = (400, 422)) -> bool:
    """Whether the reply is an error that matches. An error event or a saved body counts too."""
    is_error = reply.status in (*statuses, None) or bool(reply.error_events)
    return is_error and not reply.answered and bool(pattern.search(complaint(reply)))


def ran_out_of_tokens(reply: Reply) -> bool:
    return _says(_OUT_OF_TOKENS, reply)


def output_was_discarded(reply: Reply) -> bool:
    """Whether the error is about what the model wrote, and not about the request."""
    statuses = (400, 422, 500)
    # Plain text has no syntax. If a parser fails on it, the fault is the server's.
    needs_parsing = bool(reply.ask.tools or reply.ask.format)
    if _says(_UNPARSED_OUTPUT, reply, statuses):
        return needs_parsing or not reply.asked
    return _says(_UNPARSED_CALL, reply, statuses) and needs_parsing and _history_parses(reply)


def _history_parses(reply: Reply) -> bool:
    """Whether every call in the request's history has JSON as its arguments."""
    calls = (call for message in reply.ask.messages for call in message.calls)
    return all(loads_or_none(call.arguments) is not None for call in calls)


def wants_higher_limit(reply: Reply) -> bool:
    """A gateway may pass this refusal on as a 500."""
    return _says(_LIMIT_TOO_LOW, reply, (400, 422, 500))


def least_limit_named(reply: Reply) -> int:
    """The smallest token limit that the error says it takes, or 0."""
    stated = _LEAST_LIMIT.search(complaint(reply, ("message",)))
    if stated is None or not wants_higher_limit(reply):
        return 0
    number = int(stated["number"])
    return number + 1 if stated["above"] else number


def blames_thinking(reply: Reply) -> bool:
    return _says(_THINKING, reply)


def was_accepted(reply: Reply) -> bool:
    """Whether the model ran, though what it wrote may have been turned into an error."""
    return reply.answered or ran_out_of_tokens(reply) or output_was_discarded(reply)


def demands_stream(reply: Reply) -> bool:
    """Whether a request that asks for no stream is refused in words about streaming."""
    if reply.status not in (400, 422) or not reply.ask.known or reply.ask.stream:
        return False
    return bool(re.search(r"\bstream(ing)?\b", complaint(reply)))
