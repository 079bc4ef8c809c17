// Small applications on the Vercel AI SDK, written as its "AI SDK Core" pages show them.
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { generateText, isStepCount, Output, streamText, tool } from "ai";
import { z } from "zod";
import { serve } from "./serve.mjs";

globalThis.AI_SDK_LOG_WARNINGS = false;

function settings(task, prompt) {
  const provider = createOpenAICompatible({
    name: "endpoint",
    baseURL: task.url,
    apiKey: task.key,
    includeUsage: true,
    supportsStructuredOutputs: true,
  });
  const model = provider(task.model);
  return { model, prompt, maxOutputTokens: task.max_tokens, temperature: 0, maxRetries: task.retries };
}

// streamText does not throw: it hands an error to onError.
async function readStream(options) {
  const errors = [];
  const result = streamText({ ...options, onError: ({ error }) => errors.push(error) });
  await result.consumeStream();
  if (errors.length) throw errors[0];
  return { text: await result.text, finish: await result.finishReason };
}

async function readAnswer(options) {
  const result = await generateText(options);
  return { text: result.text, finish: result.finishReason };
}

function asMessages({ order, id, place }) {
  const call = { toolCallId: id, toolName: "get_weather" };
  const output = { type: "text", value: "Sunny" };
  return [
    { role: "user", content: order },
    { role: "assistant", content: [{ type: "tool-call", ...call, input: place }] },
    { role: "tool", content: [{ type: "tool-result", ...call, output }] },
    { role: "assistant", content: "It is sunny." },
  ];
}

const toolLoop = (read) => async (task) => {
  const calls = [];
  const get_weather = tool({
    description: "Get the weather for a city",
    inputSchema: z.object({ city: z.string() }),
    execute: async (place) => {
      calls.push(place);
      return "Sunny";
    },
  });
  const options = { tools: { get_weather }, stopWhen: isStepCount(task.turns) };
  const prompt = [...task.examples.flatMap(asMessages), { role: "user", content: task.tools }];
  return { ...(await read({ ...settings(task, prompt), ...options })), calls };
};

async function structured(task) {
  const output = Output.object({ schema: z.object({ degrees: z.number(), raining: z.boolean() }) });
  const result = await generateText({ ...settings(task, task.object), output });
  return { object: result.output, finish: result.finishReason };
}

await serve({
  streaming: { plain: (task) => readStream(settings(task, task.chat)) },
  "tool-loop": { plain: toolLoop(readAnswer) },
  "streamed-tool-loop": { plain: toolLoop(readStream) },
  "structured-output": { plain: structured },
});
