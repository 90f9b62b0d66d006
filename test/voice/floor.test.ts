import { expect, it, onTestFinished, vi } from "vitest";
import { Floor } from "../../src/voice/floor.ts";
import { fakeTimers } from "../support/clock.ts";

const LEVELS = { ana: 1000, ben: 2000 };

function floorOf() {
  fakeTimers("Interval");
  /** Each run of one person's sound, or of silence, with its length. */
  const sent: [who: string, ms: number][] = [];
  const [speaking, missed] = [vi.fn(), vi.fn()];
  const floor = new Floor({
    send(pcm) {
      const who = Object.keys(LEVELS).find((name) => LEVELS[name] === pcm[0]) ?? "silence";
      if (sent.at(-1)?.[0] !== who) sent.push([who, 0]);
      sent.at(-1)[1] += pcm.length / 24;
    },
    taken() {},
    freed() {},
    speaking,
    missed,
  });
  onTestFinished(() => floor.close());
  floor.listenTo(["ana", "ben"]);
  floor.resume();
  const talk = (ms: number, ...users: string[]) => {
    for (let at = 0; at < ms; at += 20) {
      for (const user of users) floor.audio(user, new Int16Array(480).fill(LEVELS[user]));
      vi.advanceTimersByTime(20);
    }
  };
  const voices = () => sent.filter(([who]) => who !== "silence");
  return { floor, sent, voices, talk, speaking, missed };
}

it("gives words that come late to the person who said them, and holds the next voice back until then", () => {
  const { floor, sent, voices, talk } = floorOf();
  talk(400, "ana", "ben");
  floor.speechStarted("first");
  talk(5000);
  expect(voices()).toEqual([["ana", 400]]);
  talk(6000);
  floor.speechStarted("second");
  expect([floor.heard("first"), floor.heard("second")]).toEqual(["ana", "ben"]);
  expect(sent.map(([who]) => who)).toEqual(["ana", "silence", "ben", "silence"]);
  expect(voices()[1]).toEqual(["ben", 400]);
});

it("does not let an open microphone keep the floor", () => {
  const { voices, talk } = floorOf();
  talk(400, "ana", "ben");
  talk(30_000, "ana");
  expect(voices().map(([who]) => who)).toEqual(["ana", "ben", "ana"]);
});

it("sends speech again that a lost connection gave no words for, and none that it did", () => {
  const { floor, voices, sent, talk } = floorOf();
  talk(200, "ana");
  floor.heard("first");
  talk(400, "ana");
  floor.pause();
  talk(100, "ana");
  sent.length = 0;
  floor.resume();
  expect(voices()).toEqual([["ana", 500]]);
});

it("reports speech that went into a dead line, but no noise that words have followed", () => {
  const { floor, talk, missed } = floorOf();
  talk(400, "ana");
  talk(5000);
  floor.heard("first");
  floor.pause();
  expect(missed).not.toHaveBeenCalled();
  floor.resume();
  talk(400, "ana");
  talk(5000);
  floor.pause();
  expect(missed).toHaveBeenCalledOnce();
});

it("drops the waiting speech of somebody who may no longer be heard", () => {
  const { floor, voices, talk } = floorOf();
  talk(400, "ana", "ben");
  floor.listenTo(["ana"]);
  talk(5000, "ben");
  expect(voices()).toEqual([["ana", 400]]);
  expect(floor.isFree).toBe(true);
});

it("takes clicks for no interruption, however many there are", () => {
  const { talk, speaking } = floorOf();
  for (let click = 0; click < 20; click++) {
    talk(40, "ana");
    talk(300);
  }
  expect(speaking).not.toHaveBeenCalled();
  talk(200, "ana");
  expect(speaking).toHaveBeenCalled();
});
