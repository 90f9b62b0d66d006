import { expect, test } from "vitest";
import { channel, startChat } from "./stand-in.ts";

test("a thread's link leads back to it without the chat's token, and a history can end before a message", async () => {
  const { adapter, ask, token } = await startChat();
  await ask("one");
  const place = await ask("two");
  const link = adapter.linkTo(place);
  expect(link).not.toContain(token());
  expect(await adapter.threadAt(link)).toEqual(place);
  expect(await adapter.history({ channel }, 0, { message: place.thread })).toMatchObject([{ text: "one" }]);
  await expect(adapter.channelFacts("web:nowhere")).rejects.toThrow("web.channels");
});
