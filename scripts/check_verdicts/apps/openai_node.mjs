// Small applications on openai-node, written as its README and helpers.md show them.
import OpenAI from "openai";
import { zodResponseFormat } from "openai/helpers/zod";
import { z } from "zod";
import { serve } from "./serve.mjs";

const Forecast = z.strictObject({ degrees: z.number(), raining: z.boolean() });
const weather = {
  name: "get_weather",
  description: "Get the weather for a city",
  parameters: {
    type: "object",
    properties: { city: { type: "string" } },
    required: ["city"],
    additionalProperties: false,
  },
};
const withUsage = { stream_options: { include_usage: true } };

function completions(task) {
  return new OpenAI({ baseURL: task.url, apiKey: task.key, maxRetries: task.retries }).chat.completions;
}

function request(task, prompt) {
  const messages = [{ role: "user", content: prompt }];
  return { model: task.model, max_tokens: task.max_tokens, temperature: 0, messages };
}

function asMessages({ order, id, place }) {
  const called = { name: weather.name, arguments: JSON.stringify(place) };
  return [
    { role: "user", content: order },
    { role: "assistant", content: "", tool_calls: [{ id, type: "function", function: called }] },
    { role: "tool", tool_call_id: id, content: "Sunny" },
    { role: "assistant", content: "It is sunny." },
  ];
}

function askForWeather(task) {
  const body = request(task, task.tools);
  body.messages.unshift(...task.examples.flatMap(asMessages));
  return body;
}

async function streamedChat(task) {
  const body = { ...request(task, task.chat), ...withUsage, stream: true };
  let text = "";
  let finish = null;
  for await (const chunk of await completions(task).create(body)) {
    text += chunk.choices[0]?.delta?.content || "";
    finish = chunk.choices[0]?.finish_reason || finish;
  }
  return { text, finish };
}

async function streamedChatWithHelper(task) {
  let shown = "";
  const stream = completions(task).stream({ ...request(task, task.chat), ...withUsage });
  stream.on("content", (delta) => (shown += delta));
  const [choice] = (await stream.finalChatCompletion()).choices;
  const { content, role } = choice.message;
  return { text: content, shown, role, finish: choice.finish_reason };
}

async function plainTurn(task, body) {
  const [choice] = (await completions(task).create(body)).choices;
  return { message: choice.message, finish: choice.finish_reason };
}

async function streamedTurn(task, body) {
  let text = "";
  let finish = null;
  const calls = new Map();
  for await (const chunk of await completions(task).create({ ...body, ...withUsage, stream: true })) {
    const choice = chunk.choices[0];
    text += choice?.delta?.content || "";
    finish = choice?.finish_reason || finish;
    for (const part of choice?.delta?.tool_calls ?? []) {
      if (!calls.has(part.index)) {
        calls.set(part.index, { id: "", type: "function", function: { name: "", arguments: "" } });
      }
      const call = calls.get(part.index);
      call.id = part.id || call.id;
      call.function.name = part.function?.name || call.function.name;
      call.function.arguments += part.function?.arguments || "";
    }
  }
  const message = { role: "assistant", content: text || null };
  if (calls.size) message.tool_calls = [...calls.values()];
  return { message, finish };
}

const toolLoop = (takeTurn) => async (task) => {
  const body = { ...askForWeather(task), tools: [{ type: "function", function: weather }] };
  const calls = [];
  for (let turn = 0; turn < task.turns; turn++) {
    const { message, finish } = await takeTurn(task, body);
    if (finish !== "tool_calls") return { text: message.content, calls, finish };
    body.messages.push(message);
    for (const call of message.tool_calls) {
      if (call.function.name !== weather.name) throw new Error("no such tool");
      calls.push(JSON.parse(call.function.arguments));
      body.messages.push({ role: "tool", tool_call_id: call.id, content: "Sunny" });
    }
  }
  return { text: "", calls, finish: "tool_calls" };
};

const toolLoopWithHelper = (streaming) => async (task) => {
  const calls = [];
  const getWeather = (place) => {
    calls.push(place);
    return "Sunny";
  };
  const tool = { ...weather, function: getWeather, parse: JSON.parse };
  const runner = completions(task).runTools(
    { ...askForWeather(task), ...streaming, tools: [{ type: "function", function: tool }] },
    { maxChatCompletions: task.turns },
  );
  const text = await runner.finalContent();
  const [choice] = (await runner.finalChatCompletion()).choices;
  return { text, calls, finish: choice.finish_reason };
};

function askForForecast(task) {
  const response_format = zodResponseFormat(Forecast, "forecast");
  return { ...request(task, task.object), response_format };
}

async function structured(task) {
  const [choice] = (await completions(task).create(askForForecast(task))).choices;
  const object = Forecast.parse(JSON.parse(choice.message.content));
  return { object, finish: choice.finish_reason };
}

async function structuredWithHelper(task) {
  const [choice] = (await completions(task).parse(askForForecast(task))).choices;
  return { object: choice.message.parsed, finish: choice.finish_reason };
}

await serve({
  streaming: { plain: streamedChat, helper: streamedChatWithHelper },
  "tool-loop": { plain: toolLoop(plainTurn), helper: toolLoopWithHelper({}) },
  "streamed-tool-loop": {
    plain: toolLoop(streamedTurn),
    helper: toolLoopWithHelper({ stream: true, ...withUsage }),
  },
  "structured-output": { plain: structured, helper: structuredWithHelper },
});
