"""Reports built by hand, for the tests of everything that reads one."""

from dataclasses import replace

from llm_handshake.report.model import (
    CLIENTS,
    Evidence,
    Excerpt,
    Finding,
    Repair,
    Report,
    RequestRecord,
    Result,
    Settings,
    Target,
    Totals,
    Usage,
    status_of,
)

TARGET = Target("https://llm.example.com", "small-chat", "ab" * 32)
UNHARMED = dict.fromkeys(CLIENTS, "ok")
CURL = (
    'curl "$OPENAI_BASE_URL/chat/completions" -H "Authorization: Bearer $OPENAI_API_KEY" '
    """-d '{"stream":true}'"""
)
# Markup, a table's pipe, a code fence, terminal escapes, a line break, a bidi override and a
# lone surrogate.
AWKWARD = (
    "<script>x=1</script>\"'><img src=x> ]]> a|b ``` [x](//y) @all "
    "\x1b[31m\x00\r\n# h \u202e\ud800\u00e9"
)


def finding(code="broken", severity="fail", cause="server", **fields):
    return Finding(
        code, severity, cause, fields.pop("message", f"The message of {code}."), **fields
    )


def result(probe, *findings, feature="chat", **fields):
    return Result(probe, status_of(findings), feature, findings, **fields)


def skipped(probe, reason="chat failed", feature="chat"):
    return Result(probe, "skip", feature, reason=reason)


def report(*results, **fields):
    return Report(
        results,
        **{"target": TARGET, "tool_version": "1.2.3", "created": "2026-01-02T03:04:05Z", **fields},
    )


def request(name="stream", timeline=((40.0, 1), (60.0, 1), (80.0, 2)), **fields):
    body = 'data: {"choices":[{"delta":{"content":"Hi"}}]}\n\ndata: [DONE]\n\n'
    evidence = Evidence(
        {"Authorization": "[redacted]"},
        '{"stream":true}',
        {"content-type": "text/event-stream"},
        body,
    )
    record = RequestRecord(
        name, "POST", "/chat/completions", CURL, False, True, 200, 90.0, 40.0, Usage(9, 3), timeline
    )
    return replace(record, **{"evidence": evidence, **fields})


ROLE_MISSING = finding(
    "role_missing",
    "warn",
    message="No chunk names the role.",
    path="choices[0].delta.role",
    expected='"assistant"',
    seen="absent",
    hint="Send the role in the first chunk.",
    event=0,
    runs=2,
    clients={"openai-python": "ok", "openai-node": "raises", "langchain": "wrong"},
    client_errors={
        "openai-node": "missing role for choice 0",
        "langchain": "the message has no role",
    },
    origin="gateway",
    excerpt=Excerpt('{"choices":[{"delta":', '{"content":"Hi"}', "}]}"),
)


def varied():
    """A report with one of everything."""
    streamed = {"requests": (request(),), "metrics": {"duration_ms": 90.0, "first_delta_ms": 40.0}}
    arguments = finding(
        "tool_arguments", path="tool_calls[0].function.arguments", seen="not JSON", any_client=True
    )
    return report(
        result("models", finding("field_absent", "note", path="data[0].created"), feature="models"),
        result("chat", metrics={"duration_ms": 1234.0}),
        result(
            "stream",
            ROLE_MISSING,
            feature="streaming",
            rerun="llm-handshake check --probes stream",
            **streamed,
        ),
        result("tool-stream", ROLE_MISSING, arguments, feature="tools", **streamed),
        result(
            "json",
            finding("truncated", "warn", "model", hint="Raise the limit."),
            feature="structured output",
        ),
        skipped("tool-turn", "tool-stream failed", "tools"),
        skipped("tool-replay", "tool-stream failed", "tools"),
        target=replace(
            TARGET,
            name="staging",
            server_version="0.9",
            server_header="nginx",
            answered_model="small-1",
        ),
        settings=Settings(repeat=5),
        totals=Totals(5, 4, 1500.0, Usage(1200, 80, 200, 16), 1, 0.00042),
        upstream=Target("http://127.0.0.1:8080", "small-chat", "cd" * 32),
        repairs=(Repair("chat", "usage_missing", "The reply has no usage."),),
        client_versions={"openai-node": "6.0.0"},
    )


def awkward(text=AWKWARD):
    """A report with the same text in every free field."""
    record = RequestRecord(
        text,
        text,
        text,
        text,
        True,
        timeline=((1.0, 1),),
        evidence=Evidence({text: text}, text, {text: text}, text, True),
    )
    found = Finding(
        text,
        "fail",
        "server",
        text,
        text,
        text,
        text,
        text,
        clients={text: "raises", "litellm": "wrong"},
        client_errors={text: text, "litellm": text},
        excerpt=Excerpt(text, text, text),
    )
    others = (
        replace(found, severity="note", clients={}),
        replace(found, cause="setup"),
        replace(found, path="other"),
    )
    target = Target(text, text, text, {text: text}, text, text, text, text + "!")
    failed = Result(text, "fail", text, (found, *others), text, text, (record,), {text: 1.0})
    return Report(
        (failed, skipped(text + "!", text, text)),
        target,
        Settings(token_limit_field=text),
        tool_version=text,
        created=text,
        upstream=target,
        repairs=(Repair(text, text, text),),
        client_versions={text: text},
        next_command=text,
        adaptations=(text,),
    )
