import { expect, it } from "vitest";
import { hasName, heardPart, isStop } from "../../src/voice/words.ts";

const NAMES = ["Threadhand", "小助手"];

it.each([
  ["Threadhand, read the log.", true],
  ["What do you think, thread-hand?", true],
  ["Hey Thread Hand", true],
  ["请小助手看一下日志", true],
  ["The thread handler is stuck.", false],
  ["Read the thread and the log.", false],
])("%s names the bot: %s", (text, named) => {
  expect(hasName(text, NAMES)).toBe(named);
});

it.each([
  ["Stop!", true],
  ["No, wait, stop. Stop it, Threadhand.", true],
  ["Thread hand, please stop now", true],
  ["Threadhand, stop the database.", false],
  ["Don't stop.", false],
  ["Threadhand.", false],
])("%s is a stop: %s", (text, stops) => {
  expect(isStop(text, NAMES)).toBe(stops);
});

it("keeps only whole words of what was heard, also when the words ran ahead of the sound", () => {
  const words = "one two three four five six seven eight";
  expect(heardPart(words, 1100, 2000, true)).toBe("one two three four");
  expect(heardPart(words, 400, 400, false)).toBe("one two");
  expect(heardPart(words, 0, 0, false)).toBe("");
});
