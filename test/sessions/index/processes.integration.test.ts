import { expect, test } from "vitest";
import { openStore } from "../../../src/store/open.ts";
import { closing, tempFolder } from "../../store/support.ts";
import { hasRedis, startRedis } from "../../support/redis.ts";
import { indexOn } from "./support.ts";

test.for(["embedded", "redis"])(
  "on the %s store, writers that share no memory lose no thread",
  async (kind, { skip }) => {
    skip(kind === "redis" && !hasRedis);
    const location = { dataDir: tempFolder(), redis: kind === "redis" ? closing(await startRedis()).url : undefined };
    const writers = [indexOn(closing(await openStore(location))), indexOn(closing(await openStore(location)))];
    const threads = Array.from({ length: 270 }, (_, i) => `t${i}`);
    await Promise.all(threads.map((thread, i) => writers[i % 2].say(thread, "disk full")));
    expect((await writers[0].find("disk")).sort()).toEqual(threads.sort());
  },
);
