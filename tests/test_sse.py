import random
import re
import tracemalloc
import unittest
from unittest import mock

from llm_handshake.dialects.responses.api import RESPONSES
from llm_handshake.http import sse
from llm_handshake.http.exchange import Event, Exchange
from llm_handshake.http.sse import BodyCollector, SseParser, fill_body, looks_like_sse

BOM = b"\xef\xbb\xbf"
A, B = Event(b"a"), Event(b"b")

SAMPLES = {
    b"data: a\n\ndata: b\n\n": ([A, B], []),
    b"data: a\r\n\r\ndata: b\r\n\r\n": ([A, B], []),
    b"data: a\r\rdata: b\r\r": ([A, B], []),
    b"data: a\n\r\n\n\rdata:b\r\n\n": ([A, B], []),
    BOM + b"data: a\n\n": ([A], []),
    BOM + BOM + b"data: a\n\n": ([], ["stray_line"]),
    b": ping\n\n:\ndata: a\n: between\n\n: last": ([A], []),
    b"data: a\r\ndata\r\ndata:  b\r\n\r\n": ([Event(b"a\n\n b")], []),
    b"data:\n\ndata: \n\n": ([Event(b""), Event(b"")], []),
    "data: é\u2028😀\x0b\x0c\x1c\x85\n\n".encode(): (
        [Event("é\u2028😀\x0b\x0c\x1c\x85".encode())],
        [],
    ),
    b"data: \xff\xed\xa0\x80\n\n": ([Event(b"\xff\xed\xa0\x80")], []),
    b"event: x\nevent:y\xff\ndata: a\n\ndata: b\n\n": ([Event(b"a", "y\ufffd"), B], []),
    b"event: x\ndata: a\n\nevent: y\ndata: a\ndata: b\n\n": (
        [Event(b"a", "x"), Event(b"a\nb", "y")],
        [],
    ),
    b"retry: 5\n\nid: 1\n\nevent: x\n\n": ([Event(None), Event(None), Event(None, "x")], []),
    b"data: a\n\ndata: b": ([A, B], ["unterminated"]),
    b"data: a\r\n": ([A], ["unterminated"]),
    b'data: a\n\n{"error": 1}\nData: b\n\n': ([A], ["stray_json", "stray_line"]),
    b"data: a\n\n{": ([A], ["stray_json"]),
    b"data: a\n\n \n": ([A], []),
    BOM[:2]: ([], ["stray_line"]),
    b"": ([], []),
}


def parse(pieces):
    parser = SseParser()
    events = [event for piece in pieces for event in parser.feed(piece)]
    return events + parser.close(), parser.flaws


def bytewise(data):
    return [data[at : at + 1] for at in range(len(data))]


def data_by_the_standard(stream):
    """The standard's algorithm, step by step, on a whole stream."""
    found, buffer = [], b""
    for line in re.split(rb"\r\n|\r|\n", stream.removeprefix(BOM)):
        field, _, value = line.partition(b":")
        if field == b"data":
            buffer += value.removeprefix(b" ") + b"\n"
        elif not line and buffer:
            found.append(buffer[:-1])
            buffer = b""
    return found


class ParserTest(unittest.TestCase):
    def test_samples_whole_bytewise_and_split_anywhere(self):
        for sample, expected in SAMPLES.items():
            with self.subTest(sample):
                self.assertEqual(parse(bytewise(sample)), expected)
                for at in range(len(sample) + 1):
                    self.assertEqual(parse([sample[:at], b"", sample[at:]]), expected)

    def test_random_streams_agree_with_the_standard_however_split(self):
        rng = random.Random(1)
        words = [
            b"data: ",
            b"\ndata:",
            b"\ndata: ",
            b"event: ",
            b"id",
            b":",
            b" ",
            b"x",
            b"\n",
            b"\n\n",
            b"\r",
            b"\r\n",
            BOM,
        ]
        for _ in range(2000):
            stream = b"".join(rng.choices(words, k=rng.randrange(25)))
            cuts = sorted(rng.choices(range(len(stream) + 1), k=4))
            events, flaws = parse([stream])
            pieces = [
                stream[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)
            ]
            self.assertEqual(parse(pieces), (events, flaws), pieces)
            data = [event.data for event in events if event.data is not None]
            self.assertEqual(data, data_by_the_standard(stream + b"\n\n"), stream)

    def test_an_event_has_the_time_of_the_bytes_that_complete_it(self):
        parser = SseParser()
        events = (
            parser.feed(b"data: a\r\rdata: b\r", 1.0)
            + parser.feed(b"\rdata: c", 2.0)
            + parser.close()
        )
        self.assertEqual([event.at for event in events], [1.0, 2.0, 2.0])


class RecognitionTest(unittest.TestCase):
    def test_looks_like_sse(self):
        for expected, starts in {
            True: [
                b"data:",
                b"event: x",
                b"id:1",
                b"retry: 1",
                b":",
                b"\r\n\ndata: 1",
                BOM + b"data:",
            ],
            None: [b"", BOM[:1], BOM, BOM + b"da", b"\n \n", b"retry"],
            False: [
                b"{",
                b"\n\n[",
                b"<html>",
                b"database error",
                b"ID3",
                BOM + b"{",
                b"\xef\xbf",
                b"retry later",
            ],
        }.items():
            for start in starts:
                self.assertIs(looks_like_sse(start), expected, start)

    def test_ends_stream(self):
        for event in (
            Event(b"[DONE]"),
            Event(b" [DONE] "),
            Event(None, "response.failed"),
            Event(b'{"response": {}, "type" : "response.incomplete"}'),
            Event(b'{"type":"response.completed"}', "message"),
        ):
            self.assertTrue(RESPONSES.ends_stream(event), event)
        for event in (
            Event(None),
            Event(b'{"delta": "[DONE]"}'),
            Event(rb'{"delta": "\"type\":\"response.completed\""}'),
            Event(b'{"type":"response.output_text.done"}', "response.output_text.done"),
        ):
            self.assertFalse(RESPONSES.ends_stream(event), event)


class CollectorTest(unittest.TestCase):
    def test_a_body_is_filed_alike_whole_and_bytewise(self):
        for body, expected in {
            b"": Exchange(None),
            b"dat": Exchange(None, body=b"dat"),
            b'\n\n {"data": 1}': Exchange(None, body=b'\n\n {"data": 1}'),
            b": ping\n\n": Exchange(None, events=[]),
            BOM + b"\r\n\r\ndata: a\n\ndata: b": Exchange(
                None, events=[A, B], stream_flaws=["unterminated"]
            ),
        }.items():
            if expected.events is not None:
                expected.stream_bytes = body
            whole, pieced = Exchange(None), Exchange(None)
            fill_body(whole, body)
            collector = BodyCollector(pieced)
            for byte in bytewise(body):
                collector.feed(byte)
            collector.close()
            self.assertEqual([whole, pieced], [expected, expected])

    def test_blank_lines_before_a_stream_take_little_memory(self):
        body = b"\n" * 2**20 + b"data: a\n\n"
        exchange = Exchange(None)
        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)
        fill_body(exchange, body)
        _, peak = tracemalloc.get_traced_memory()
        self.assertEqual(exchange.events, [A])
        self.assertLess(peak, 6 * len(body))

    @mock.patch.object(sse, "MAX_EVENTS", 3)
    def test_events_past_the_limit_are_a_failure(self):
        at_limit, past_limit = Exchange(None), Exchange(None)
        fill_body(at_limit, b"data: a\n\n" * 3)
        fill_body(past_limit, b"data: a\n\n" * 4)
        self.assertEqual((at_limit.events, at_limit.failure), ([A] * 3, None))
        self.assertEqual((past_limit.events, past_limit.failure.kind), ([A] * 3, "too_large"))
