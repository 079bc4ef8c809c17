// Each line of input is a task (see ../applications.py). Each line of output has what every
// application saw, or the exception that ended it.
import { createInterface } from "node:readline";

// An SDK may also reject promises that the application never asked for.
process.on("unhandledRejection", () => {});

async function attempt(application, task) {
  try {
    return await application(task);
  } catch (error) {
    return { error: `${error?.name}: ${error?.message}` };
  }
}

export async function serve(applications) {
  for await (const line of createInterface({ input: process.stdin })) {
    const task = JSON.parse(line);
    const seen = {};
    for (const [capability, styles] of Object.entries(applications)) {
      seen[capability] = {};
      for (const [style, application] of Object.entries(styles)) {
        seen[capability][style] = await attempt(application, task);
      }
    }
    console.log(JSON.stringify(seen));
  }
}
