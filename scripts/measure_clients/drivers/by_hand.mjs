// The loop that an application writes to read a stream without a helper. See by_hand.py.
import { Unsupported } from "./serve.mjs";

const ENDINGS = ["response.completed", "response.incomplete", "response.failed"];

export async function joinChunks(chunks, body) {
  if (body.n > 1) throw new Unsupported();
  const calls = new Map();
  const logprobs = [];
  let text = "";
  let finish, usage;
  for await (const chunk of chunks) {
    usage = chunk.usage ?? usage;
    const choice = chunk.choices[0]; // as in the SDK's README: chunk.choices[0]?.delta?.content
    text += choice?.delta?.content || "";
    for (const fragment of choice?.delta?.tool_calls ?? []) addFragment(calls, fragment);
    logprobs.push(...(choice?.logprobs?.content ?? []));
    finish = choice?.finish_reason || finish;
  }
  const message = { role: "assistant", content: text || null, tool_calls: [...calls.values()] };
  const whole = { index: 0, message, finish_reason: finish };
  if (logprobs.length) whole.logprobs = { content: logprobs };
  return [{ choices: [whole], usage }, text];
}

function addFragment(calls, { index, id, function: part }) {
  if (!calls.has(index)) calls.set(index, { type: "function", function: { arguments: "" } });
  const call = calls.get(index);
  call.id = id || call.id;
  call.function.name = part?.name || call.function.name;
  call.function.arguments += part?.arguments || "";
}

export async function joinEvents(events) {
  let shown = "";
  let response;
  for await (const event of events) {
    if (event.type === "response.output_text.delta") shown += event.delta;
    if (ENDINGS.includes(event.type)) response = event.response;
  }
  if (!response) return [{ output: [], output_text: shown }, shown];
  // The SDK adds output_text only to a plain reply.
  const messages = response.output.filter((item) => item.type === "message");
  const parts = messages.flatMap((item) => item.content);
  const text = parts.map((part) => part.text ?? "").join("");
  return [{ ...response, output_text: text }, shown];
}
