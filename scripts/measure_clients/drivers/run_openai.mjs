// openai-node: create(), and the parse(), stream() and runTools() helpers.
import OpenAI from "openai";
import { zodResponseFormat, zodTextFormat } from "openai/helpers/zod";
import { z } from "zod";
import { joinChunks, joinEvents } from "./by_hand.mjs";
import { FOLLOW_UP, TOOL_RESULT, serve } from "./serve.mjs";

const connect = (job) => new OpenAI({ baseURL: job.url, apiKey: job.key, maxRetries: 0 });
const unforced = ({ tool_choice, ...body }) => body;
const counts = ({ usage }, ...names) => usage && names.map((name) => usage[name] ?? null);
const chatCounts = (holder) => counts(holder, "prompt_tokens", "completion_tokens", "total_tokens");

function callOf(id, name, text) {
  try {
    return { id, name, arguments: JSON.parse(text) };
  } catch {
    return { id, name, invalid: true };
  }
}

// What an application gets when it parses the text itself.
function jsonIn(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

async function askChat({ completions }, helper, request) {
  if (!helper) {
    const reply = await completions.create(request);
    return request.stream ? joinChunks(reply, request) : [reply];
  }
  const { stream, ...body } = request;
  const described = body.tools ? undefined : body.response_format?.json_schema;
  if (described) {
    body.response_format = zodResponseFormat(z.fromJSONSchema(described.schema), described.name);
  }
  if (!stream) return [await completions.parse(body)];
  let shown = "";
  const runner = completions.stream(body).on("content", (delta) => (shown += delta));
  return [await runner.finalChatCompletion(), shown];
}

// This helper makes the second turn by itself.
async function* runTools(job) {
  const tools = job.body.tools.map((tool) => {
    const runnable = { ...tool.function, function: () => TOOL_RESULT, parse: JSON.parse };
    return { ...tool, function: runnable };
  });
  const { completions } = connect(job).chat;
  const runner = completions.runTools({ ...job.body, tools }, { maxChatCompletions: 2 });
  try {
    await runner.done();
  } finally {
    for (const completion of runner.allChatCompletions()) yield chatTurn(completion);
  }
}

function chatTurn(completion, shown) {
  const text = completion.choices[0].message.content;
  const { message, finish_reason, logprobs } = completion.choices[0];
  return {
    role: message.role,
    text,
    shown,
    calls: (message.tool_calls ?? []).map((call) => callOf(call.id, call.function.name, call.function.arguments)),
    finish: finish_reason,
    parsed: message.parsed ?? jsonIn(text),
    choices: completion.choices.map((choice) => choice.index ?? null),
    logprobs: logprobs?.content?.map((entry) => [entry.logprob, entry.top_logprobs?.length ?? 0]),
    usage: chatCounts(completion),
  };
}

async function* chat(job) {
  if (job.helper === "runTools()") return yield* runTools(job);
  const api = connect(job).chat;
  const [completion, shown] = await askChat(api, job.helper, job.body);
  yield chatTurn(completion, shown);
  const { message, finish_reason } = completion.choices[0];
  if (!message.tool_calls?.length || finish_reason === "length") return;
  const results = message.tool_calls.map((call) => ({ role: "tool", tool_call_id: call.id, content: TOOL_RESULT }));
  yield chatTurn(...(await askChat(api, job.helper, { ...unforced(job.body), messages: [...job.body.messages, message, ...results] })));
}

async function askResponses(api, helper, request) {
  if (!helper) {
    const reply = await api.create(request);
    return request.stream ? joinEvents(reply) : [reply];
  }
  const { stream, ...body } = request;
  const described = body.text?.format;
  if (described?.schema) {
    body.text = { format: zodTextFormat(z.fromJSONSchema(described.schema), described.name) };
  }
  if (!stream) return [await api.parse(body)];
  let shown = "";
  const runner = api.stream(body);
  runner.on("response.output_text.delta", (event) => (shown += event.delta));
  return [await runner.finalResponse(), shown];
}

const callsIn = (response) => response.output.filter((item) => item.type === "function_call");

function responseTurn(response, shown) {
  return {
    text: response.output_text,
    parsed: jsonIn(response.output_text),
    shown,
    calls: callsIn(response).map((call) => callOf(call.call_id, call.name, call.arguments)),
    finish: response.status,
    usage: counts(response, "input_tokens", "output_tokens", "total_tokens"),
  };
}

async function* responses(job) {
  const { body } = job;
  const api = connect(job).responses;
  const [response, shown] = await askResponses(api, job.helper, body);
  yield responseTurn(response, shown);
  const results = callsIn(response).map(({ call_id }) => ({ type: "function_call_output", call_id, output: TOOL_RESULT }));
  if (results.length) {
    const given = typeof body.input === "string" ? [{ role: "user", content: body.input }] : body.input;
    const input = [...given, ...response.output, ...results];
    yield responseTurn(...(await askResponses(api, job.helper, { ...unforced(body), input })));
  } else if (job.follow) {
    yield responseTurn(...(await askResponses(api, job.helper, { ...body, input: FOLLOW_UP, previous_response_id: response.id })));
  }
}

async function* completions(job) {
  const reply = await connect(job).completions.create(job.body);
  const parts = job.body.stream ? await Array.fromAsync(reply) : [reply];
  const choices = parts.filter((part) => !job.body.stream || part.choices.length).map((part) => part.choices[0]);
  const logprobs = choices[0]?.logprobs;
  yield {
    text: choices.map((choice) => choice.text).join(""),
    finish: choices.findLast((choice) => choice.finish_reason)?.finish_reason,
    logprobs: logprobs && [logprobs.tokens, logprobs.token_logprobs],
    usage: parts.map(chatCounts).findLast(Boolean),
  };
}

async function* embeddings(job) {
  const reply = await connect(job).embeddings.create(job.body);
  yield { vectors: reply.data.map((item) => item.embedding), usage: counts(reply, "prompt_tokens") };
}

async function* models(job) {
  yield { models: await Array.fromAsync(connect(job).models.list(), (entry) => entry.id) };
}

async function* model(job) {
  yield { models: [(await connect(job).models.retrieve(job.route.slice("/models/".length))).id] };
}

await serve({ chat, responses, completions, embeddings, models, model });
