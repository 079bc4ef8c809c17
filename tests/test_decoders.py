"""The chunked and compression decoders give the same result however their input is split."""

import gzip
import random
import unittest
import zlib

from llm_handshake.http.chunked import ChunkDecoder
from llm_handshake.http.compression import Inflater
from llm_handshake.http.errors import TransportError

LIMIT = 1_000_000
PACKERS = (
    ("gzip", gzip.compress),
    ("x-gzip", lambda data: gzip.compress(data[:9]) + gzip.compress(b"") + gzip.compress(data[9:])),
    ("deflate", zlib.compress),
    ("deflate", lambda data: zlib.compress(data)[2:-4]),
)


def split(rng, data):
    longest = rng.choice((1, 3, 20, len(data) + 1))
    start = 0
    while start < len(data):
        end = start + rng.randint(1, longest)
        yield data[start:end]
        start = end


def decode(decoder, pieces):
    """The content, and the kind of failure that ended it."""
    content = []
    try:
        for piece in pieces:
            content.extend(decoder.feed(piece))
        if isinstance(decoder, Inflater):
            decoder.close()
    except TransportError as error:
        return b"".join(content), error.failure.kind
    assert all(content), "an empty piece would end a relayed body"
    return b"".join(content), None


def some_content(rng):
    """Made of the bytes that framing is made of."""
    return bytes(rng.choices(b"\r\n0a;", k=rng.randint(1, 40)))


def chunked(rng):
    """Some content, and a valid chunked body that holds it."""
    parts = [some_content(rng) for _ in range(rng.randrange(5))]
    size_lines = (b"%x\r\n", b"00%X \r\n", b"%x;name=value\r\n")
    body = b"".join(rng.choice(size_lines) % len(part) + part + b"\r\n" for part in parts)
    return b"".join(parts), body + b"0\r\n" + b"Name: value\r\n" * rng.randrange(3) + b"\r\n"


class ChunkDecoderTest(unittest.TestCase):
    def test_any_split_gives_the_content_and_leaves_what_follows(self):
        rng = random.Random(1)
        for _ in range(300):
            content, body = chunked(rng)
            following = some_content(rng)
            decoder = ChunkDecoder(LIMIT)
            self.assertEqual(decode(decoder, split(rng, body + following)), (content, None), body)
            self.assertEqual((decoder.ended, decoder.unread), (True, following))

    def test_a_body_that_is_cut_anywhere_has_not_ended(self):
        rng = random.Random(2)
        for _ in range(300):
            content, body = chunked(rng)
            decoder = ChunkDecoder(LIMIT)
            start, failure = decode(decoder, split(rng, body[: rng.randrange(len(body))]))
            self.assertEqual((start, failure, decoder.ended), (content[: len(start)], None, False))

    def test_damage_before_the_trailers_gives_one_result_for_any_split(self):
        rng = random.Random(3)
        failures = set()
        for _ in range(500):
            body = bytearray(chunked(rng)[1].replace(b"Name: value\r\n", b""))
            body[rng.randrange(len(body) - 2)] = rng.choice(b"f-x; ")
            whole = decode(ChunkDecoder(100), [bytes(body)])
            self.assertEqual(decode(ChunkDecoder(100), split(rng, bytes(body))), whole, body)
            failures.add(whole[1])
        self.assertEqual(failures, {None, "framing", "too_large"})


class InflaterTest(unittest.TestCase):
    def cases(self, seed):
        rng = random.Random(seed)
        for coding, pack in PACKERS:
            for repeats in (1, 2, 50, 5000) * 5:
                content = some_content(rng) * repeats
                yield rng, coding, content, pack(content)

    def test_any_split_gives_the_content(self):
        for rng, coding, content, packed in self.cases(4):
            inflater = Inflater(coding, len(content))
            self.assertEqual(decode(inflater, split(rng, packed)), (content, None))

    def test_content_past_the_limit_is_given_up_to_the_limit(self):
        for rng, coding, content, packed in self.cases(5):
            limit = rng.randrange(len(content))
            result = decode(Inflater(coding, limit), split(rng, packed))
            self.assertEqual(result, (content[:limit], "too_large"))

    def test_a_missing_last_byte_is_a_failure(self):
        for rng, coding, content, packed in self.cases(6):
            start, failure = decode(Inflater(coding, LIMIT), split(rng, packed[:-1]))
            self.assertEqual((start, failure), (content[: len(start)], "encoding"))

    def test_bytes_after_the_end_are_a_failure_that_loses_no_content(self):
        for rng, coding, content, packed in self.cases(7):
            inflater = Inflater(coding, LIMIT)
            result = decode(inflater, split(rng, packed + b"\n" * rng.randint(1, 4)))
            self.assertEqual((result, inflater.finished_at), ((content, "encoding"), len(packed)))

    def test_output_comes_in_small_pieces_and_none_is_held_back(self):
        for size in (2**16 - 1, 2**16, 2**16 + 1, 2**19):
            packer = zlib.compressobj(wbits=31)
            flushed = packer.compress(bytes(size)) + packer.flush(zlib.Z_SYNC_FLUSH)
            sizes = [len(piece) for piece in Inflater("gzip", LIMIT).feed(flushed)]
            self.assertEqual(sum(sizes), size)
            self.assertLessEqual(max(sizes), 2**16)

    def test_input_longer_than_one_read(self):
        content = random.Random(8).randbytes(200_000)
        for coding, pack in PACKERS:
            self.assertEqual(decode(Inflater(coding, LIMIT), [pack(content)]), (content, None))
