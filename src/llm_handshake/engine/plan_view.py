"""A plan as text or JSON."""

from __future__ import annotations

import base64
import json
from collections.abc import Callable

from ..common.redact import printable
from ..common.words import counted
from ..config import MEDIA_KINDS, model_flag
from ..http.request import request_headers, request_target
from ..report.model import Json
from ..wire.jsontext import loads_or_none
from .plan import Plan, Planned

PLAN_FORMAT = "llm-handshake-plan/1"


def plan_as_json(plan: Plan) -> str:
    document = {
        "format": PLAN_FORMAT,
        "request_count": plan.requests,
        "inference_requests": plan.inference_requests,
        "max_output_tokens": plan.max_output_tokens,
        "estimated_cost": plan.usual_cost,
        "estimated_cost_ceiling": plan.cost_ceiling,
        "repeat": plan.config.repeat,
        "proxy": plan.config.proxy,
        "probes": [probe.name for probe in plan.probes],
        "left_out": plan.left_out,
        "requests": _entries(plan),
        "conditional": [{"condition": one.condition} for one in plan.conditionals],
        "request_ceiling": plan.request_ceiling,
        "output_token_ceiling": plan.output_token_ceiling,
    }
    return json.dumps(document, indent=2)


def plan_as_text(plan: Plan) -> str:
    lines = []
    first_with: dict[str, int] = {}  # each set of headers, and the request that shows it
    for number, entry in enumerate(_entries(plan), 1):
        lines += [
            f"{number}. {entry['name']}{_remarks(entry)}",
            f"   {entry['method']} {entry['url']}",
        ]
        first = first_with.setdefault(json.dumps(entry["headers"]), number)
        if first == number:
            lines += [f"   {name}: {value}" for name, value in entry["headers"].items()]
        else:
            lines.append(f"   (the headers of request {first})")
        if "body" in entry:
            lines.append(f"   {json.dumps(entry['body'], ensure_ascii=False)}")
        lines += [f"   {entry[name]}" for name in ("body_text", "body_base64") if name in entry]
        lines.append("")
    return "\n".join(map(printable, [*lines, *_summary(plan)]))


PLAN_FORMATS: dict[str, Callable[[Plan], str]] = {"text": plan_as_text, "json": plan_as_json}


def _entries(plan: Plan) -> list[Json]:
    if plan.upstream is None:
        return [_entry(plan, planned) for planned in plan.planned]
    entries = []
    for name, side in (("gateway", plan), ("upstream", plan.upstream)):
        entries += [{"side": name, **_entry(side, planned)} for planned in side.planned]
    return entries


def _entry(plan: Plan, planned: Planned) -> Json:
    step, request = planned.step, planned.request
    entry: Json = {
        "name": step.name,
        "probe": planned.probe.name,
        "method": request.method,
        "url": plan.config.base_url + request_target(plan.config, request, shown=True),
        "headers": request_headers(plan.config, request, shown=True),
        "inference": step.inference,
        "max_output_tokens": planned.output_tokens,
    }
    if request.hang_up_after:
        entry["closed_after_events"] = request.hang_up_after
    if step.completed_from:
        entry["template_after"] = list(step.completed_from)
    if request.body is not None:
        entry |= _body(plan.config.inline_secrets.shown_json(request.body))
    return entry


def _body(body: bytes) -> Json:
    value = loads_or_none(body)
    if value is not None:
        return {"body": value}
    try:
        return {"body_text": body.decode()}
    except UnicodeDecodeError:
        return {"body_base64": base64.b64encode(body).decode()}


def _remarks(entry: Json) -> str:
    remarks = []
    if "side" in entry:
        remarks.append(entry["side"])
    if entry["inference"]:
        remarks.append("inference")
    if "body_base64" in entry:
        remarks.append("body in base64")
    if "closed_after_events" in entry:
        remarks.append(f"closed after {counted(entry['closed_after_events'], 'event')}")
    if "template_after" in entry:
        earlier = " or ".join(entry["template_after"])
        remarks.append(f"a template: <...> is filled from the reply to {earlier}")
    if not remarks:
        return ""
    return f"  ({'; '.join(remarks)})"


def _conditions(plan: Plan) -> list[str]:
    if not plan.conditionals:
        return []
    return [
        "More requests are sent only on these conditions:",
        *(f"  - {conditional.condition}" for conditional in plan.conditionals),
        "",
        f"Whatever happens, the ceiling is {counted(plan.request_ceiling, 'request')} "
        f"and {plan.output_token_ceiling} output tokens.",
    ]


def _left_out(plan: Plan) -> list[str]:
    media_flags = {model_flag(kind) for kind in MEDIA_KINDS}
    lines = []
    for missing, probes in plan.left_out.items():
        if missing not in media_flags:
            lines.append(f"Add {missing} for: {', '.join(probes)}")
    if media_flags.intersection(plan.left_out):
        lines.append("For the media probes that are left out, see: llm-handshake explain media")
    return lines


def _summary(plan: Plan) -> list[str]:
    config = plan.config
    lines = _left_out(plan)
    if config.proxy:
        lines.append(f"Everything goes through the proxy {config.proxy}")
    if any(planned.step.name == "long-prompt" for planned in plan.planned):
        lines.append(f"long-prompt sends about {config.long_prompt_tokens} input tokens")
    lines += plan.changes_to_requests
    lines += _conditions(plan)
    lines.append(_fixed_part(plan))
    if plan.cost_ceiling is not None:
        lines.append(
            f"Estimated cost ceiling: {plan.cost_ceiling:.6f}, of which the planned requests are "
            f"{plan.usual_cost:.6f}. An estimate is not a bill: it prices tokens only, and assumes "
            "that the server obeys token limits."
        )
    return lines


def _fixed_part(plan: Plan) -> str:
    line = (
        f"{counted(plan.requests, 'request')}, {plan.inference_requests} inference, "
        f"at most {plan.max_output_tokens} output tokens"
    )
    if plan.conditionals:
        line = f"As planned: {line}"
    if plan.config.repeat > 1:
        line += f", in {plan.config.repeat} passes"
    return f"{line}. Nothing was sent."
