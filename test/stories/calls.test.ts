import fc from "fast-check";
import { expect, it } from "vitest";
import { z } from "zod";
import { defineTool } from "../../src/agent/tools/tool.ts";
import { audited } from "../support/audit.ts";
import { callsThenSays, story } from "../support/story.ts";
import { until } from "../support/thread.ts";
import { shell, write } from "../support/tools.ts";

const BYPASS = { defaults: { mode: "bypass" } };

it("gives bad arguments, an unknown tool and a repeated id back to the model", async () => {
  const { bot, model, mention } = await story("slack", { config: BYPASS });
  const count = { ...shell("echo ran >> count"), id: "same" };
  const bad = [{ name: "shell", args: { cmd: "ls" } }, { name: "shell", args: '{"command": ' }, { name: "teleport" }];
  model.script(({ results }) => ({ 0: { calls: [...bad, count] }, 4: { calls: [count] } })[results.length] ?? "Done.");
  await mention("Try.").shows("Done.");
  expect(model.requests[2].results).toEqual(
    [/Invalid arguments.*command/s, /Invalid arguments/, /Unknown tool.*read_file/, /./, /repeats the id/].map(
      (pattern) => expect.stringMatching(pattern),
    ),
  );
  expect(bot.file("count")).toBe("ran\n");
});

it("ends at the step limit, says so, and can go on", async () => {
  const { model, mention } = await story("slack", { config: { defaults: { maxSteps: 3 } } });
  model.script(({ last }) => (last.includes("continue") ? "Finished." : { calls: [shell("ls")] }));
  const thread = mention("Loop.");
  await thread.shows("limit of 3 steps");
  expect(model.requests).toHaveLength(3);
  thread.say("continue");
  await thread.shows("Finished.");
});

it("runs neighbouring reads together, and everything else in order", async () => {
  const trace: string[] = [];
  const tool = (kind: "read" | "run") =>
    defineTool({
      name: kind,
      description: kind,
      input: z.object({ n: z.number(), beside: z.number().optional() }),
      effect: ({ n }) => ({ acts: [{ kind, subject: `${n}` }] }),
      async run({ n, beside = n }) {
        trace.push(`+${n}`);
        await until(() => trace.includes(`+${beside}`));
        trace.push(`-${n}`);
        return `result ${n}`;
      },
    });
  const { model, mention } = await story("slack", { config: BYPASS, app: { tools: [tool("read"), tool("run")] } });
  const call = (name: string, n: number, beside?: number) => ({ name, args: { n, beside } });
  model.script(
    callsThenSays([call("read", 1, 2), call("read", 2, 1), call("run", 3), call("run", 4), call("read", 5)]),
  );
  await mention("Go.").shows("Done.");
  expect(trace.slice(4)).toEqual(["+3", "-3", "+4", "-4", "+5", "-5"]);
  expect(model.requests[1].results.join().match(/\d/g)).toEqual(["1", "2", "3", "4", "5"]);
});

it("gives every call exactly one result and runs only what was approved, whatever people do", async () => {
  const { bot, chat, model, mention } = await story("slack", { config: { defaults: { deny: ["write_file"] } } });
  const kinds = fc.constantFrom("asks", "asks", "reads", "fails", "denied", "unknown", "invalid", "question", "repeat");
  const acts = fc.constantFrom("approve", "approve", "twice", "deny", "outsider", "race", "stop", "restart");
  const cases = fc.record({
    turns: fc.array(fc.array(kinds, { minLength: 1, maxLength: 4 }), { minLength: 1, maxLength: 2 }),
    acts: fc.array(acts, { maxLength: 5 }),
  });
  let [round, recorded] = [0, 0];

  const property = fc.asyncProperty(cases, async ({ turns, acts }) => {
    const log = `ran-${++round}`;
    const callOf = (kind: string, name: string) =>
      ({
        asks: shell(`echo ${name} >> ${log}`),
        reads: shell("ls"),
        fails: shell("cat missing"),
        denied: write(name),
        unknown: { name: "teleport" },
        invalid: { name: "shell", args: "[" },
        question: { name: "ask_user", args: { question: "Sure?", options: ["Yes", "No"] } },
        repeat: { ...shell("pwd"), id: "again" },
      })[kind];
    const batches = turns.map((turn, t) => turn.map((kind, i) => callOf(kind, `call-${t}-${i}`)));
    model.script(({ last, messages }) => {
      if (last.includes("ana: Sum up.")) return "Summed up.";
      const calls = batches[messages.filter(({ tool_calls }) => tool_calls).length];
      return calls ? { calls } : "Done.";
    });

    const thread = mention("Go.", { channel: round % 10 });
    const used = new Set();
    const fresh = () => thread.messages().find((message) => message.controls.length && !used.has(message));
    const over = () => /Done\.|Stopped by/.test(thread.text());
    for (let step = 0; await until(() => fresh() ?? over()); step++) {
      const card = fresh();
      if (!card || over()) break;
      const yes = card.controls[0];
      const no = card.controls[1];
      const act = acts[step] ?? "approve";
      if (act === "restart") await bot.restart();
      else if (act === "outsider") await chat.click(card, yes, "dee");
      else used.add(card);
      if (act === "stop") thread.stop();
      const clicks = { approve: [yes], twice: [yes, yes], deny: [no], race: [no, yes] }[act] ?? [];
      await Promise.all(clicks.map((label, i) => chat.click(card, label, i ? "ana" : "ben")));
    }
    thread.say("Sum up.");
    await thread.shows("Summed up.");

    // The model server refuses a history in which a result is missing or doubled.
    const { messages, results } = model.requests.at(-1);
    const made = messages.flatMap(({ tool_calls = [] }) => tool_calls).length;
    expect(results).toHaveLength(made);
    const all = await until(async () => {
      const calls = (await audited(bot, 0)).filter(({ kind }) => kind === "tool");
      return calls.length >= recorded + made && calls;
    });
    const calls = all.slice(recorded);
    recorded = all.length;
    expect([calls.length, new Set(calls.map(({ call }) => call)).size]).toEqual([made, made]);

    const ran = bot.file(log)?.trim().split("\n") ?? [];
    expect(ran).toEqual([...new Set(ran)].sort());
    for (const { args, outcome, by } of calls) {
      const [, name] = /^echo (\S+)/.exec(args?.command ?? "") ?? [];
      if (name && outcome === "ok") expect(ran).toContain(name);
      if (ran.includes(name)) expect([by.length, ["ok", "stopped", "unknown"].includes(outcome)]).toEqual([1, true]);
    }
  });
  await fc.assert(property, { seed: 2026, numRuns: 10, endOnFailure: true });
});
