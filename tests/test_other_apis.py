"""Responses, embeddings, rerank, completions, media and the route map, beyond the fault matrix."""

import io
import json
import math
import random
import struct
import unittest
import wave
import zlib

from llm_handshake import Config
from llm_handshake.apis.rerank import quality as rerank_quality
from llm_handshake.common.errors import InputError
from llm_handshake.config import MEDIA_KINDS
from llm_handshake.engine.judge import judge
from llm_handshake.engine.plan import build_plan
from llm_handshake.http.client import Client
from llm_handshake.http.exchange import Exchange, Request
from llm_handshake.http.sse import fill_body
from llm_handshake.mock import MockServer
from llm_handshake.mock.faults import Fault
from llm_handshake.mock.messages import refusal
from llm_handshake.probes.ids import with_id
from llm_handshake.reporting import gate
from llm_handshake.wire import samples
from llm_handshake.wire.reply import Reply
from tests.support import check, codes, judged, statuses

RETRIEVAL = {"embedding_model": "mock-embedding", "rerank_model": "mock-rerank"}
MODELS = {**RETRIEVAL, "media_models": {kind: f"mock-{kind}" for kind in MEDIA_KINDS}}


def plan(probes, **settings):
    return build_plan(Config(base_url="http://127.0.0.1:1/v1", probes=probes, **settings))


def edit(stage, route, change):
    return Fault(
        "test", "", "", stage, route, frozenset(), (), lambda target, request: change(target)
    )


def answers(route, status, message="No."):
    def refuse(body):
        raise refusal(message, status)

    return edit("request", route, refuse)


def run(probes, *faults, thinking=0, **settings):
    settings.setdefault("concurrency", 1)  # tests look at the last request sent
    with MockServer(faults, thinking=thinking) as mock:
        return check(mock.base_url, probes, **settings), list(mock.requests)


class PlanTests(unittest.TestCase):
    def test_all_keeps_to_its_budget(self):
        everything = plan("all", model="m", api_key="k", **RETRIEVAL)
        own_budgets = "messages,rich,responses-agent-items,responses-tool-kinds"
        others = plan(own_budgets, model="m").requests
        others += 4  # the two requests of `effort`, in chat and in Responses
        self.assertLessEqual(everything.requests - others, 90)
        self.assertLessEqual(everything.inference_requests - others, 68)

    def test_all_has_the_route_map_and_nothing_that_must_be_asked_for(self):
        names = {probe.name for probe in plan("all", model="m", **RETRIEVAL).probes}
        self.assertEqual({probe.name for probe in plan("routes").probes} - names, set())
        self.assertIn("model-lookup", names)
        self.assertFalse(
            names & {"route-qa", "rerank-quality", "voices", "upload", "speech", "vision"}
        )

    def test_a_probe_without_its_model_is_refused(self):
        for name, flag in (
            ("embeddings", "--embedding-model"),
            ("rerank-quality", "--rerank"),
            ("qa", "--qa-model"),
        ):
            with self.assertRaisesRegex(InputError, flag):
                plan(name, model="m")

    def test_responses_ask_for_16_tokens_or_more_and_store_once(self):
        planned = plan("responses", model="m", max_output_tokens=1).planned
        bodies = [json.loads(entry.request.body) for entry in planned if entry.request.body]
        self.assertEqual({body["max_output_tokens"] for body in bodies}, {16})
        self.assertEqual(sum(body["store"] for body in bodies), 1)

    def test_the_route_map_cannot_be_taken_as_work(self):
        planned = plan("routes,ht-routes").planned
        self.assertIn("no-such-route", planned[0].request.route)
        for step, _, request in planned:
            self.assertFalse(step.inference)
            self.assertIn((request.method, request.body), (("GET", None), ("POST", b"[]")))
            self.assertTrue(request.status_only or request.route == "/models")


class ResponsesTests(unittest.TestCase):
    def test_what_was_stored_is_deleted_and_its_id_is_not_reported(self):
        report, sent = run("responses-previous")
        identity = next(
            request.sent["previous_response_id"]
            for request in sent
            if request.sent.get("previous_response_id")
        )
        self.assertEqual((sent[-1].method, sent[-1].route), ("DELETE", f"/responses/{identity}"))
        self.assertNotIn(identity, repr(report))

    def test_it_is_deleted_even_if_the_follow_up_is_refused(self):
        _, sent = run("responses-previous", "responses-previous-rejected")
        self.assertEqual(sent[-1].method, "DELETE")

    def test_an_id_cannot_lead_to_another_route(self):
        template = Request("DELETE", "/responses/<id>")
        self.assertEqual(with_id(template, "<id>", "a/b?c#d").route, "/responses/a%2Fb%3Fc%23d")
        for identity in (
            "",
            ".",
            "..",
            "a/../../files/x",
            "/files",
            "a b",
            "é",
            "a" * 5000,
            7,
            None,
        ):
            self.assertIsNone(with_id(template, "<id>", identity))

    def test_the_second_turn_replays_the_output_as_it_came(self):
        _, sent = run("responses-tool-result", thinking=2)
        kinds = [item.get("type") for item in sent[-1].sent["input"]]
        self.assertEqual(kinds, [None, "reasoning", "function_call", "function_call_output"])

    def test_reasoning_that_was_not_stored_is_not_replayed(self):
        hidden = edit("body", "/responses", lambda body: body["output"][0].pop("content"))
        _, sent = run("responses-tool-result", hidden, thinking=2)
        self.assertEqual(set(sent[-1].sent["input"][1]), {"type", "call_id", "name", "arguments"})

    def test_a_model_that_only_thinks_is_inconclusive(self):
        report, _ = run("responses-stream,responses-json,responses-tool-stream", thinking=10_000)
        self.assertEqual(set(codes(report)), {"reasoning_budget"})

    def test_a_chat_only_server_passes(self):
        absent = [
            answers(route, 404)
            for route in ("/responses", "/completions", "/embeddings", "/rerank")
        ]
        report, sent = run("chat,responses,completions,embeddings,rerank", *absent, **RETRIEVAL)
        self.assertEqual(
            {probe for probe, status in statuses(report).items() if status != "skip"}, {"chat"}
        )
        self.assertEqual(len({result.reason for result in report.results if result.reason}), 4)
        self.assertEqual((gate(report), len(sent)), (0, 6))


class RouteTests(unittest.TestCase):
    def test_each_tier_has_its_verdict(self):
        rows = (
            (
                "/chat/completions",
                {404: "fail", 405: "fail", 501: "warn", 401: "warn", 500: "warn", 422: "pass"},
            ),
            ("/embeddings", {404: "warn", 400: "pass"}),
            ("/moderations", {404: "skip", 501: "skip", 500: "skip", 302: "skip"}),
            ("/ner", {404: "fail", 501: "warn"}),
        )
        for route, verdicts in rows:
            for status, verdict in verdicts.items():
                with self.subTest(route=route, status=status):
                    name = "route" + route.replace("/", "-")
                    self.assertEqual(
                        statuses(run(name, answers(route, status))[0]), {name: verdict}
                    )

    def test_a_server_that_answers_everything_is_credited_with_nothing(self):
        report, _ = run(
            "routes", edit("reply", "*", lambda reply: setattr(reply, "status", 200)), model=None
        )
        ran = {probe: status for probe, status in statuses(report).items() if status != "skip"}
        self.assertEqual(ran, {"route-impossible": "warn", "route-models": "pass"})

    def test_the_lookup_needs_no_model(self):
        report, _ = run("routes", "model-lookup-missing", model=None, allow_inference=False)
        self.assertEqual(codes(report), ["model_lookup_missing"])

    def test_a_listing_is_not_kept_even_as_evidence(self):
        private = edit(
            "body", "/files", lambda body: body.update(data=[{"filename": "salaries.csv"}])
        )
        self.assertNotIn("salaries", repr(run("route-files", private, evidence=True)[0]))


class MediaTests(unittest.TestCase):
    def test_every_row_passes_on_the_mock(self):
        report, sent = run("media,voices,upload", **MODELS)
        self.assertEqual((set(statuses(report).values()), codes(report)), ({"pass"}, []))
        self.assertEqual(set(statuses(report)), {*MEDIA_KINDS, "image-formats", "voices", "upload"})
        self.assertTrue(any(request.route.endswith("/cancel") for request in sent))

    def test_an_unknown_model_in_a_form_is_not_an_absent_route(self):
        report, _ = run("transcription", media_models={"transcription": "no-such-one"})
        self.assertEqual(codes(report), ["model_rejected"])

    def test_a_model_that_names_the_colour_saw_the_image(self):
        sees = edit(
            "output", "/chat/completions", lambda output: setattr(output, "text", ["Green", "."])
        )
        self.assertEqual(
            codes(run("vision", "image-parts-silently-dropped", sees, **MODELS)[0]), []
        )

    def test_speech_must_be_labelled_audio(self):
        as_text = edit(
            "reply",
            "/audio/speech",
            lambda reply: reply.headers.update({"Content-Type": "text/html"}),
        )
        self.assertEqual(codes(run("speech", as_text, **MODELS)[0]), ["speech_not_audio"])

    def test_the_sound_and_the_image_are_real_files(self):
        with wave.open(io.BytesIO(samples.silence(1).data)) as sound:
            self.assertEqual(sound.getnframes(), sound.getframerate())
        png, chunks = samples.square(2, (1, 2, 3, 4)).data[8:], {}
        while png:
            end = 8 + struct.unpack(">I", png[:4])[0]
            self.assertEqual(png[end : end + 4], struct.pack(">I", zlib.crc32(png[4:end])))
            chunks[png[4:8]], png = png[8:end], png[end + 4 :]
        self.assertEqual(zlib.decompress(chunks[b"IDAT"]), b"\0\1\2\3\4\1\2\3\4" * 2)


class RerankQualityTests(unittest.TestCase):
    def test_the_figures(self):
        self.assertEqual(
            (rerank_quality.reciprocal_rank([1, 0, 2]), rerank_quality.ndcg([2, 1, 0])), (1 / 3, 1)
        )
        self.assertAlmostEqual(rerank_quality.ndcg([1, 0, 2]), (1 + 2 / 2) / (2 + 1 / math.log2(3)))

    def test_a_poor_ranking_does_not_gate_and_a_broken_one_is_not_measured(self):
        poor, broken = (
            run("rerank-quality", f, **RETRIEVAL)[0]
            for f in ("rerank-ranking-wrong", "rerank-unsorted")
        )
        self.assertEqual(poor.results[0].status, "pass")
        self.assertLess(poor.results[0].metrics["mrr"], 0.5)
        self.assertNotIn("mrr", broken.results[0].metrics)


def places(value):
    for key, member in value.items() if isinstance(value, dict) else list(enumerate(value))[:40]:
        yield value, key
        if isinstance(member, (dict, list)):
            yield from places(member)


class SavedReplyTests(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        with MockServer(thinking=2) as mock:
            probes = "responses,completions,embeddings,rerank,media"
            config = Config(base_url=mock.base_url, model="mock-chat", probes=probes, **MODELS)
            steps = [entry for entry in build_plan(config).planned if not entry.step.completed_from]
            with Client(config) as client:
                sent = [(entry.step.api, client.send(entry.request)) for entry in steps]
        cls.replies = [reply for api, exchange in sent if (reply := Reply(exchange, api)).answered]

    def rebuilt(self, reply, value, request):
        events = (
            f"event: {event.name}\ndata: {json.dumps(data)}\n\n"
            for event, data in zip(reply.exchange.events or (), value, strict=False)
        )
        exchange = Exchange(request, 200, None)
        fill_body(
            exchange,
            (
                "".join(events) + "data: [DONE]\n\n" if reply.streamed else json.dumps(value)
            ).encode(),
        )
        return Reply(exchange, reply.api)

    def content(self, reply):
        return json.loads(
            json.dumps([data for _, data in reply.chunks] if reply.streamed else reply.value)
        )

    def test_without_its_request_a_good_reply_raises_nothing_about_the_server(self):
        for reply in self.replies:
            found = judge(self.rebuilt(reply, self.content(reply), None))
            self.assertEqual([finding.code for finding in found if finding.cause != "model"], [])

    def test_any_member_may_hold_anything_and_is_never_quoted(self):
        chance = random.Random(4)
        odd = (
            None,
            True,
            -1,
            10**400,
            1.5,
            "",
            "Secret Text",
            [],
            [None],
            [[]],
            {},
            {"type": []},
            [{"type": {}}],
        )
        for reply in self.replies:
            for _ in range(30):
                value = self.content(reply)
                holder, key = chance.choice(list(places(value)))
                holder[key] = chance.choice(odd)
                self.assertNotIn(
                    "Secret", repr(judge(self.rebuilt(reply, value, reply.exchange.request)))
                )

    def test_a_background_response_may_be_unfinished(self):
        whole = next(
            reply for reply in self.replies if reply.api.name == "responses" and not reply.streamed
        )
        queued = {**whole.body, "status": "queued", "output": []}
        self.assertEqual(judged(queued, {"background": True}, api="responses"), set())

    def test_base64_that_is_no_vector(self):
        for text in ("not base64!", "AAA=", "AADAfw=="):  # the last is NaN
            body = {"data": [{"index": 0, "embedding": text}]}
            self.assertIn(("embedding_invalid", "server"), judged(body, api="embeddings"))
