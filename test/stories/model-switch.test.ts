import { expect, it } from "vitest";
import { story } from "../support/story.ts";
import { threadOf, until } from "../support/thread.ts";

const start = (more: (channels: string[]) => object = () => ({})) =>
  story("slack", {
    config: ({ model, chat }) => ({
      models: {
        big: { ...model.config, model: "big-model" },
        unpriced: { ...model.config, model: "unpriced-model", price: undefined },
        elsewhere: { ...model.config, model: "other-model", baseUrl: `${model.config.baseUrl}/other` },
        leaky: { ...model.config, model: "leaky-model", fallback: "elsewhere" },
      },
      ...more(chat.channels),
    }),
  });

it("switches one thread, audits who did, and falls back once the channel may not use the model", async () => {
  const { bot, model, mention } = await start();
  const thread = mention("/model");
  expect((await thread.shows("This thread uses")).text).toMatch(/uses `?main.*big.*unpriced/);
  expect(thread.text()).not.toMatch(/elsewhere|leaky/);

  thread.say("/model big", { user: "dee" });
  await thread.shows("dee switched this thread to big");
  thread.say("Hello");
  await thread.ended(2);
  await mention("Hello").ended();
  const records = [];
  for await (const record of bot.app.audit.records()) records.push(record);
  expect(records).toMatchObject([
    { subject: "model.switch", args: { model: "big" }, requester: expect.stringContaining("dee"), outcome: "ok" },
  ]);

  bot.configure({ defaults: { models: [] } });
  await bot.restart();
  thread.say("Hello again");
  await thread.ended(3);
  expect(model.requests.map(({ body }) => body.model)).toEqual(["big-model", "test-model", "test-model"]);
});

it("lets nobody leave a channel's provider, its own choice or its budget", async () => {
  const { model, mention } = await start(([capped, pinned, listed]) => ({
    channels: {
      [capped]: { budget: { daily: 5 } },
      [pinned]: { model: "big" },
      [listed]: { model: "big", models: ["elsewhere"] },
    },
  }));
  await Promise.all([
    mention("/model elsewhere").shows("cannot use"),
    mention("/model leaky").shows("cannot use"),
    mention("/model unpriced").shows("A budget holds here"),
    mention("/model main", { channel: 1 }).shows("The choices are: big."),
    mention("/model elsewhere", { channel: 2 }).shows("switched this thread to elsewhere"),
  ]);
  expect(model.requests).toEqual([]);
});

it("passes over the router until the thread is switched back", async () => {
  const { chat, model } = await start(() => ({ defaults: { router: { model: "main", among: ["main", "big"] } } }));
  // Outside a thread, the command opens one.
  await chat.slash("model", "big");
  const thread = threadOf(chat, await until(() => chat.messages.find(({ text }) => text.includes("ana asked"))));
  for (const [index, text] of ["One", "/model default", "Two"].entries()) {
    await thread.ended(index + 1);
    thread.say(text);
  }
  await thread.ended(4);
  expect(model.requests.map(({ body }) => body.model)).toEqual(["big-model", "test-model", "test-model"]);
});
