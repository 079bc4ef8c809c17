"""The mock's other APIs."""

import base64
import io
import json
import socket
import struct
import wave

from llm_handshake.mock import MockServer

from .test_mock import CHAT, MockCase, chat, send

FUNCTION = {
    "type": "function",
    "name": "add",
    "parameters": {"properties": {"n": {"type": "integer"}}},
}
UPLOAD = {"purpose": "batch", "bytes": 1, "filename": "a.jsonl", "mime_type": "text/jsonl"}
OMNI = chat(
    model="mock-omni", modalities=["text", "audio"], audio={"voice": "alloy", "format": "wav"}
)


def response(given="Hi", **fields):
    return {"model": "mock-chat", "input": given, **fields}


def send_form(server, route, fields):
    body = b""
    for name, value in fields.items():
        filename, data = (
            ('; filename="f"', value) if isinstance(value, bytes) else ("", value.encode())
        )
        body += (
            f'--edge\r\nContent-Disposition: form-data; name="{name}"{filename}\r\n\r\n'.encode()
            + data
            + b"\r\n"
        )
    return send(
        server,
        route,
        body + b"--edge--\r\n",
        headers={"Content-Type": "multipart/form-data; boundary=edge"},
    )


class ResponsesTests(MockCase):
    def test_a_stream_builds_its_final_response(self):
        self.mock = self.start(MockServer(thinking=2))
        for fields, kind, built in (
            ({}, "output_text", "1, 2"),
            ({"tools": [FUNCTION]}, "arguments", '{"n":7}'),
        ):
            events = send(
                self.mock,
                "/responses",
                response("Count from 1 to 2, or add", stream=True, **fields),
            ).events
            self.assertEqual(
                [event["sequence_number"] for event in events], list(range(len(events)))
            )
            self.assertEqual(
                "".join(e["delta"] for e in events if e["type"].endswith(f"{kind}.delta")), built
            )
            done = [
                event["item"] for event in events if event["type"] == "response.output_item.done"
            ]
            self.assertEqual(
                (events[-1]["type"], events[-1]["response"]["output"]), ("response.completed", done)
            )
            self.assertEqual(done[0]["type"], "reasoning")

    def test_truncation(self):
        cut = send(self.mock, "/responses", response("A story", max_output_tokens=16)).json
        self.assertEqual((cut["status"], cut["usage"]["output_tokens"]), ("incomplete", 16))
        self.assert_refused("/responses", response(max_output_tokens=15), "max_output_tokens")

    def test_a_stored_turn_is_counted_until_it_is_deleted(self):
        first = send(self.mock, "/responses", response()).json
        follow_up, path = (
            response(previous_response_id=first["id"], store=False),
            f"/responses/{first['id']}",
        )
        second = send(self.mock, "/responses", follow_up).json
        self.assertGreater(second["usage"]["input_tokens"], first["usage"]["total_tokens"])
        self.assert_refused(f"/responses/{second['id']}", None, status=404)
        self.assertEqual(send(self.mock, path).json, first)
        self.assertTrue(send(self.mock, path, method="DELETE").json["deleted"])
        self.assert_refused("/responses", follow_up, "previous_response_id")

    def test_a_call_needs_its_output(self):
        asked = [{"role": "user", "content": [{"type": "input_text", "text": "add"}]}]
        [call] = send(self.mock, "/responses", response(asked, tools=[FUNCTION])).json["output"]
        result = {"type": "function_call_output", "call_id": call["call_id"], "output": "7"}
        answered = send(
            self.mock, "/responses", response([*asked, call, result], tools=[FUNCTION])
        ).json
        self.assertEqual(answered["output"][0]["type"], "message")
        self.assert_refused("/responses", response([*asked, call]), "input")
        self.assert_refused("/responses", response([]), "input")

    def test_compaction_can_be_replayed(self):
        output = send(self.mock, "/responses/compact", response()).json["output"]
        self.assertEqual(send(self.mock, "/responses", response(output)).status, 200)


class RetrievalTests(MockCase):
    def embed(self, given, **fields):
        data = send(
            self.mock, "/embeddings", {"model": "mock-embedding", "input": given, **fields}
        ).json["data"]
        return [item["embedding"] for item in data]

    def test_a_text_has_one_vector(self):
        first, second = self.embed(["a cat", "a dog"])
        self.assertEqual(self.embed("a dog"), [second])
        self.assertNotEqual(first, second)
        packed = base64.b64decode(self.embed("a cat", encoding_format="base64")[0])
        self.assertAlmostEqual(struct.unpack(f"<{len(first)}f", packed)[-1], first[-1], 6)
        self.assertEqual(
            [len(vector) for vector in self.embed([[1, 2], [3]], dimensions=8)], [8, 8]
        )
        for given in ("", [], [1, "a"]):
            self.assert_refused("/embeddings", {"model": "mock-embedding", "input": given}, "input")

    def test_rerank(self):
        body = {
            "model": "mock-rerank",
            "query": "red fox",
            "documents": ["sea", "a red fox", {"text": "a red fox"}],
        }
        results = send(self.mock, "/rerank", {**body, "top_n": 2, "return_documents": True}).json[
            "results"
        ]
        self.assertEqual(
            [(r["index"], r["document"]["text"]) for r in results],
            [(1, "a red fox"), (2, "a red fox")],
        )
        self.assertEqual(send(self.mock, "/rerank", {**body, "documents": []}).json["results"], [])
        self.assert_refused("/rerank", {**body, "documents": [1]}, "documents")


class CompletionsTests(MockCase):
    def test_echo_scores_the_prompt(self):
        body = {
            "model": "mock-chat",
            "prompt": ["a b", "c"],
            "echo": True,
            "logprobs": 1,
            "max_tokens": 0,
        }
        first, second = send(self.mock, "/completions", body).json["choices"]
        self.assertEqual((first["text"], second["text"], second["index"]), ("a b", "c", 1))
        self.assertEqual(
            (first["logprobs"]["token_logprobs"][0], first["logprobs"]["text_offset"]),
            (None, [0, 1]),
        )

    def test_stream(self):
        body = {"model": "mock-chat", "prompt": "Repeat: a b", "stream": True}
        for echo, text in ((False, "a b"), (True, "Repeat: a ba b")):
            events = send(self.mock, "/completions", {**body, "echo": echo}).events
            self.assertEqual("".join(event["choices"][0]["text"] for event in events), text)


class MediaTests(MockCase):
    def test_each_route_gives_its_field(self):
        for route, kind, fields, field in (
            ("/audio/transcriptions", "transcription", {"file": b"\xff"}, "text"),
            ("/audio/translations", "translation", {"file": b"\xff"}, "text"),
            (
                "/audio/segmentations",
                "audio-segmentation",
                {"file": b"\xff", "prompt": "{}"},
                "sources",
            ),
            ("/images/edits", "image-edit", {"image[]": b"\xff", "prompt": "a"}, "data"),
            ("/segmentations", "segmentation", {"image": b"\xff", "prompts": "[]"}, "masks"),
            ("/images/generations", "image", {"prompt": "a"}, "data"),
            ("/images/decompositions", "decomposition", {"prompt": "a"}, "data"),
            ("/moderations", "moderation", {"input": "a"}, "results"),
            ("/videos", "video", {"prompt": "a"}, "status"),
            ("/3d/generations", "3d", {"prompt": "a"}, "status"),
            ("/qa", "qa", {"input": {"context": "In Oslo.", "question": "Where?"}}, "answers"),
            ("/ner", "ner", {"input": "In Oslo."}, "entities"),
            ("/classifications", "classification", {"input": "a"}, "classifications"),
        ):
            post = send_form if b"\xff" in fields.values() else send
            self.assertTrue(
                post(self.mock, route, {"model": f"mock-{kind}", **fields}).json[field], route
            )
            self.assertEqual(send(self.mock, route, {"model": f"mock-{kind}"}).status, 400, route)
        self.assert_refused("/ner", {"model": "mock-ner", "input": ["a"]}, "input")
        self.assertEqual(send(self.mock, "/files").json["data"], [])

    def test_speech_is_a_wav_file(self):
        voice = send(self.mock, "/audio/voices").json["voices"][0]
        sounds = [
            send(
                self.mock, "/audio/speech", {"model": "mock-speech", "input": "Hi", "voice": voice}
            ).data,
            base64.b64decode(
                send(self.mock, CHAT, OMNI).json["choices"][0]["message"]["audio"]["data"]
            ),
            base64.b64decode(
                send(self.mock, CHAT, {**OMNI, "stream": True}).events[0]["choices"][0]["delta"][
                    "audio"
                ]["data"]
            ),
        ]
        for sound in sounds:
            with wave.open(io.BytesIO(sound)) as reader:
                self.assertEqual(reader.getnframes(), 800)
        self.assert_refused(CHAT, {**OMNI, "audio": {"voice": "nobody"}}, "audio.voice")

    def test_an_upload_is_cancelled_once(self):
        cancel = f"/uploads/{send(self.mock, '/uploads', UPLOAD).json['id']}/cancel"
        self.assertEqual(send(self.mock, cancel, b"").json["status"], "cancelled")
        self.assert_refused(cancel, b"", status=404)

    def test_realtime_announces_a_session(self):
        self.assert_refused("/realtime", None, "Upgrade")
        with socket.create_connection(("127.0.0.1", self.mock.port), timeout=10) as client:
            client.sendall(
                b"GET /v1/realtime HTTP/1.1\r\nUpgrade: websocket\r\n"
                b"Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n"
            )
            client.shutdown(socket.SHUT_WR)
            with client.makefile("rb") as reader:
                head, _, frames = reader.read().partition(b"\r\n\r\n")
        self.assertIn(b"s3pPLMBiTxaQ9kYGzzhZRbK+xOo=", head)  # the example in RFC 6455
        length = int.from_bytes(frames[2:4], "big")
        self.assertGreaterEqual(length, 126)
        self.assertEqual(json.loads(frames[4 : 4 + length])["type"], "session.created")
