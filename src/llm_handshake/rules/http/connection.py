"""A request that got no whole reply."""

from __future__ import annotations

from ...common.words import counted
from ...findings.rule import HTTP, HTTP1, Findings, Rule, Topic
from ...http.exchange import FailureKind
from ...wire.reply import Reply
from .framing import LEFT_OPEN

TOPIC = Topic("The connection", order=1)

DNS = TOPIC.rule(
    "dns_failed",
    "fail",
    "setup",
    "The host name does not resolve.",
    why="Nothing was sent, so nothing is known about the server.",
    fix="Check the host in --base-url, and your VPN or DNS settings.",
    bad="https://api.exmaple.com/v1",
    good="https://api.example.com/v1",
    source=HTTP,
    effect="stops",
)
CONNECT = TOPIC.rule(
    "connection_failed",
    "fail",
    "setup",
    "No connection could be made.",
    why="Nothing listens at that host and port, or a firewall blocks it.",
    fix="Check that the server is running, and the host and port in --base-url.",
    bad="Connection refused",
    good="HTTP/1.1 200 OK",
    source=HTTP,
    effect="stops",
)
PROXY = TOPIC.rule(
    "proxy_failed",
    "fail",
    "setup",
    "The proxy could not be reached, or refused the request.",
    why="The request never reached the endpoint.",
    fix="Check --proxy, and that the proxy allows this host without a password.",
    bad="HTTP/1.1 407 Proxy Authentication Required",
    good="HTTP/1.1 200 Connection established",
    source=HTTP,
    effect="stops",
)
TLS_UNTRUSTED = TOPIC.rule(
    "tls_untrusted",
    "fail",
    "setup",
    "The server's certificate is not trusted.",
    why="The key is not sent to a server whose identity cannot be verified. SDKs refuse it too.",
    fix="For a private authority, pass its certificate with --ca-file; "
    "otherwise renew or complete the server's chain.",
    bad="a self-signed or expired certificate",
    good="a chain that ends at a trusted root",
    source=HTTP,
    effect="stops",
)
TLS_HOSTNAME = TOPIC.rule(
    "tls_hostname",
    "fail",
    "setup",
    "The server's certificate is for another host name.",
    why="The key is not sent to a server whose identity cannot be verified. SDKs refuse it too.",
    fix="Use the host name that the certificate was issued for in --base-url.",
    bad="https://10.0.0.5/v1",
    good="https://llm.example.com/v1",
    source=HTTP,
    effect="stops",
)
TLS = TOPIC.rule(
    "tls_failed",
    "fail",
    "setup",
    "The TLS connection failed.",
    why="The port does not speak TLS, or the two sides share no protocol version.",
    fix="If the server speaks plain HTTP, start --base-url with http://.",
    bad="https://localhost:8080/v1",
    good="http://localhost:8080/v1",
    source=HTTP,
    effect="stops",
)
TIMEOUT = TOPIC.rule(
    "timeout",
    "fail",
    "setup",
    "The reply did not end before the deadline.",
    why="A slow or loading model and a stuck server look the same from outside. It is not resent.",
    fix="Raise --timeout if the model is slow or still loading.",
    bad="no end after 20 s",
    good="a whole reply within --timeout",
    source=HTTP,
    effect="transient",
)
RESET = TOPIC.rule(
    "connection_closed",
    "fail",
    "setup",
    "The connection was closed before any reply.",
    why="The server crashed, a proxy dropped the request, or the port expects TLS.",
    fix="Look in the server's log; if the port expects TLS, start --base-url with https://.",
    bad="(closed, no status line)",
    good="HTTP/1.1 200 OK",
    source=HTTP1,
    effect="transient",
)
NOT_HTTP = TOPIC.rule(
    "not_http",
    "fail",
    "setup",
    "What answered does not speak HTTP/1.1.",
    why="The status line or headers cannot be read, or are past the limits; "
    "another service may own this port.",
    fix="Check the scheme and port in --base-url.",
    bad="SSH-2.0-OpenSSH_9.2",
    good="HTTP/1.1 200 OK",
    source=HTTP1,
    effect="stops",
)
CUT = TOPIC.rule(
    "reply_cut",
    "fail",
    "server",
    "The connection was closed in the middle of the reply.",
    why="Clients raise a connection error, or treat a partial answer as complete.",
    fix="End the body properly. Look for a crash in the server, or a read timeout in a proxy.",
    bad="a chunked body with no final zero chunk",
    good="0\\r\\n\\r\\n",
    source=HTTP1,
    effect="blocks",
)
FRAMING = TOPIC.rule(
    "http_framing",
    "fail",
    "server",
    "The body's length or chunk framing is invalid.",
    why="HTTP clients cannot tell where the reply ends, and raise a protocol error.",
    fix="Let the HTTP library frame the body; "
    "a proxy must not copy Transfer-Encoding or Content-Length.",
    bad="Transfer-Encoding: chunked, then a body with no chunk sizes",
    good="1a\\r\\n...\\r\\n0\\r\\n\\r\\n",
    source=HTTP1,
    effect="blocks",
)
ENCODING = TOPIC.rule(
    "content_encoding",
    "fail",
    "server",
    "The body is not in the Content-Encoding that its header names.",
    why="Clients try to decompress it and raise a decoding error.",
    fix="A proxy that decompresses a body must drop the Content-Encoding header.",
    bad='Content-Encoding: gzip, then {"id": ...',
    good="no Content-Encoding on a plain body",
    source=HTTP,
    effect="blocks",
)
TOO_LARGE = TOPIC.rule(
    "reply_too_large",
    "fail",
    "server",
    "The reply is far too large for the request.",
    why="Every request is small and has a token limit. "
    "Reading stopped so as not to run out of memory.",
    fix="Look for a loop in the server. If the size is right, raise --max-response-bytes.",
    bad="a body that never ends",
    good="a few kilobytes",
    source=HTTP,
    effect="blocks",
    any_client=True,
)

_BY_KIND: dict[FailureKind, Rule] = {
    "dns": DNS,
    "connect": CONNECT,
    "proxy": PROXY,
    "tls_untrusted": TLS_UNTRUSTED,
    "tls_hostname": TLS_HOSTNAME,
    "tls": TLS,
    "timeout": TIMEOUT,
    "reset": RESET,
    "not_http": NOT_HTTP,
    "cut": CUT,
    "framing": FRAMING,
    "encoding": ENCODING,
    "too_large": TOO_LARGE,
}


def check(reply: Reply) -> Findings:
    failure = reply.exchange.failure
    assert failure is not None
    answer_ended = reply.turns and all(turn.ending_word for turn in reply.turns)
    if failure.kind == "timeout" and answer_ended:
        # It has its own path: most SDKs stop reading at the last event, but here none came.
        expected = f"{reply.api.last_event} and the end of the body"
        yield LEFT_OPEN.at("data", expected, "neither, until the deadline")
        return
    details = [failure.detail]
    if reply.exchange.events:
        details.append(f"after {counted(len(reply.exchange.events), 'event')}")
    yield _BY_KIND[failure.kind].at(seen=", ".join(filter(None, details)))
