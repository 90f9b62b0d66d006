import { expect, it, onTestFinished } from "vitest";
import { hasRedis, startRedis } from "../support/redis.ts";
import { callsThenSays } from "../support/story.ts";
import { library } from "./support.ts";

async function redisUrl() {
  const redis = await startRedis();
  onTestFinished(() => redis.close());
  return redis.url;
}

const refusing = { permission: async () => ({ verdict: "deny" as const, reason: "Not in this program." }) };

it.skipIf(!hasRedis)("keeps the runs of two programs on one Redis apart", async () => {
  const redis = await redisUrl();
  const [guarded, open] = [await library({ middleware: [refusing] }, { redis }), await library({}, { redis })];
  guarded.model.script(callsThenSays([{ name: "current_time" }]));
  await Promise.all(Array.from({ length: 8 }, () => guarded.bot.ask("What time is it?")));
  const results = guarded.model.requests.flatMap((request) => request.results);
  expect(results).toEqual(Array(8).fill(expect.stringContaining("Not in this program.")));
  expect(open.model.requests).toEqual([]);
});

it.skipIf(!hasRedis)("refuses to join a bot whose workers lack its hooks", async () => {
  const config = { redis: await redisUrl(), web: true, http: { port: 0 } };
  await library({}, config);
  await expect(library({ middleware: [refusing] }, config)).rejects.toThrow(/a permission hook.*own database/);
});
