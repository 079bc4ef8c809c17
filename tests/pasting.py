"""What people and their tools do to a capture. Each function takes text and a random source."""

import json
import re
import textwrap

COMMAND = """$ curl localhost:8080/v1/chat/completions -d '{"model": "m", "messages": []}'\n"""
AFTER = (
    "%",
    "me@box:~$ ",
    "\nHTTP 200 in 0.2s\n",
    "\n\n200\n\n",
    "\n[me@box app]$ ",
    "\n```\nWhy?",
)
PREFIXES = ("    ", "\t", "> ", "app-1  | ", "2025-05-08 08:35:23 [DEBUG] got ")


def payloads(body):
    found = re.findall(r"(?m)^data: (\{.*)", body)
    return [json.loads(text) for text in found or [body]]


def each_line(text, change):
    return "\n".join(map(change, text.replace("\r\n", "\n").split("\n")))


# These take a body, and lose none of its JSON.


def as_it_came(body, chance):
    return body


def pretty(body, chance):
    if body.startswith("{"):
        return json.dumps(json.loads(body), indent=2, ensure_ascii=False)
    return re.sub(
        r"(?m)(?<=^data: )\{.*", lambda found: json.dumps(json.loads(found[0]), indent=4), body
    )


def json_lines(body, chance):
    return "\n".join(map(json.dumps, payloads(body)))


def array(body, chance):
    values = payloads(body)
    return json.dumps(values if len(values) > 1 else values[0], indent=chance.choice((None, 1)))


def python_dicts(body, chance):
    return "\n".join(map(repr, payloads(body)))


def printed_bytes(body, chance):
    return "\n".join(repr(line.encode()) for line in body.split("\n"))


def structured_log(body, chance):
    write = chance.choice((json.dumps, dict))
    return "\n".join(json.dumps({"level": "debug", "got": write(one)}) for one in payloads(body))


def table(body, chance):
    return "".join(f"message\t{json.dumps(one)}\t10:22:15.123\n" for one in payloads(body))


def no_blank_lines(body, chance):
    return body.replace("\n\n", "\n")


# These take a whole capture, and lose none of its JSON.


def with_prompts(text, chance):
    return COMMAND + text + chance.choice(AFTER)


def with_text_after(text, chance):
    return chance.choice((text, text.rstrip())) + chance.choice(AFTER)


def padded(text, chance):
    return each_line(text, lambda line: line.ljust(300))


def windows(text, chance):
    return each_line(text, lambda line: line + "\r")


def in_a_report(text, chance):
    return f"### What happened?\n\nI get this:\n\n```\n{each_line(text, str)}\n```\n\nThanks!"


def from_a_page(text, chance):
    return re.sub(r"(?m)^ +", lambda indent: "\xa0" * len(indent[0]), each_line(text, str))


def with_margin(text, chance):
    prefix = chance.choice(PREFIXES[:3])
    return each_line(text, lambda line: prefix + line)


# These lose something.


def cut_short(text, chance):
    return text[: chance.randrange(1, len(text))] + chance.choice(("", "...", "\n...\n", "\n"))


def start_lost(text, chance):
    return text[chance.randrange(len(text)) :]


def first_lines_lost(text, chance):
    lines = text.split("\n")
    return "\n".join(lines[chance.randrange(len(lines)) :])


def middle_left_out(text, chance):
    start, end = sorted(chance.randrange(text.find("{") + 1, len(text)) for _ in range(2))
    return text[:start] + chance.choice(("\n...\n", "\n[snip]\n", "\n…\n")) + text[end:]


def wrapped(text, chance):
    width = chance.choice((80, 120, 200))
    return each_line(text, lambda line: textwrap.fill(line, width))


def cropped(text, chance):
    width = chance.choice((120, 200, 240))
    return each_line(text, lambda line: line[:width])


def logged(text, chance):
    prefix = chance.choice(PREFIXES[3:])
    return each_line(text, lambda line: prefix + line)


REWRITES = (
    as_it_came,
    pretty,
    json_lines,
    array,
    python_dicts,
    printed_bytes,
    structured_log,
    table,
    no_blank_lines,
)
COPIES = (
    as_it_came,
    with_prompts,
    with_text_after,
    padded,
    windows,
    in_a_report,
    from_a_page,
    with_margin,
)
LOSSES = (cut_short, start_lost, first_lines_lost, middle_left_out, wrapped, cropped, logged)
