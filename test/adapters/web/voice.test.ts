import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startModel } from "../../support/model.ts";
import { launch, threadhand } from "../../support/process.ts";
import { has } from "../../support/programs.ts";
import { LoopbackProvider } from "../../support/realtime/provider.ts";
import { speech } from "../../support/speech.ts";
import { until } from "../../support/thread.ts";
import { send, textOf, useBrowser } from "./browser.ts";
import { attachMicrophone, MEDIA_ARGS } from "./microphone.ts";

const open = useBrowser(MEDIA_ARGS);
const speaking = test.runIf(await has("espeak-ng"));

/** The built bot, with voice in #general only. */
async function start(policy: object = {}) {
  const folder = await mkdtemp(join(tmpdir(), "threadhand-voice-"));
  const [model, live] = await Promise.all([startModel(), LoopbackProvider.start()]);
  await mkdir(join(folder, "work"));
  await writeFile(join(folder, "work/app.log"), "ERROR disk full\n");
  const config = {
    http: { port: 0 },
    models: { live: live.settings, chat: model.config },
    channels: { "web:general": { voice: "live", workspace: "./work", ...policy } },
  };
  await writeFile(join(folder, "threadhand.yaml"), JSON.stringify(config));
  const bot = launch(folder, ["start"]);
  onTestFinished(async () => {
    await bot.kill();
    await Promise.all([model.close(), live.close(), rm(folder, { recursive: true })]);
    expect(live.refusals).toEqual([]);
  });
  const [link] = await until(
    () => /http:\S+token=\w+(?=\n)/.exec(bot.stdout),
    () => bot.stderr,
  );
  return { folder, model, live, bot, link };
}

speaking(
  "a call reads a log aloud, deploys only after a click, falls silent when spoken over, and is in the ledger",
  async () => {
    const { folder, model, live, bot, link } = await start();
    model.script(({ messages, last }) => {
      if (messages.at(-1)?.role === "tool") return last.includes("disk full") ? "The disk is full." : "Deployed.";
      const [name, args] = /deploy/i.test(last)
        ? ["shell", { command: "touch deployed" }]
        : ["read_file", { path: "app.log" }];
      return { calls: [{ name, args }] };
    });
    const story = speech("Once upon a time there was a server");
    const endless = Int16Array.from({ length: 120 * 24_000 }, (_, at) => story[at % story.length]);
    live.reply = ({ heard, texts }) => {
      const [told, asked] = [texts.join(), [...heard, ...texts].join()];
      if (told.includes("[Result")) return { say: /The disk is full\.|Deployed\./.exec(told)?.[0] };
      if (told.includes("[Card")) return { say: "A card waits." };
      if (asked.includes("story")) return { say: "Once upon a time. ".repeat(200), audio: endless };
      if (asked.includes("Approve it")) return { say: "Click it." };
      const [request] = /Read the log|Deploy it/.exec(asked) ?? [];
      return request ? { call: { name: "hand_over", args: { request } } } : { say: "Okay." };
    };
    const { page, thread, button, actAs } = await open(link);
    const call = page.getByRole("region", { name: "Voice call" });
    const microphone = await attachMicrophone(page);
    const say = (text: string) => {
      live.willHear(text);
      return microphone.say(text);
    };
    const playsMoreThan = ({ energy }: { energy: number }) =>
      until(async () => (await microphone.played()).energy > energy + 0.01);

    await actAs("Member");
    await button("Start a voice call").click();
    await textOf(call).toContain("Listening · as Member in #general");
    await textOf(thread).toMatch(/I hear Member/);
    await textOf(thread).toMatch(/I am listening.*Threadhand: Okay\./s);

    const greeted = await microphone.played();
    await say("Read the log");
    await textOf(thread).toMatch(/Member: Read the log.*Threadhand: The disk is full\./s);
    await playsMoreThan(greeted);

    await say("Deploy it");
    await textOf(thread).toContain("Threadhand: A card waits.");
    await say("Approve it");
    await textOf(thread).toContain("Threadhand: Click it.");
    await textOf(thread.locator(".card.open")).toContain("touch deployed");
    expect(existsSync(join(folder, "work/deployed"))).toBe(false);
    await actAs("Approver");
    await button("Approve").click();
    await textOf(thread).toContain("Threadhand: Deployed.");
    expect(existsSync(join(folder, "work/deployed"))).toBe(true);

    await say("Tell a story");
    const long = await until(() => live.answers.find(({ reply }) => reply.audio));
    await playsMoreThan(await microphone.played());
    await microphone.say("Hold on");
    await textOf(thread).toMatch(/Threadhand: Once.*\(interrupted\)/);
    let quietSince = await microphone.played();
    await until(async () => {
      const now = await microphone.played();
      if (now.energy > quietSince.energy + 1e-4) quietSince = now;
      return now.seconds > quietSince.seconds + 1;
    });
    expect(long.truncatedAtMs).toBeLessThan(long.sentMs);

    await button("Mute").click();
    await textOf(call).toContain("Muted");
    expect(await microphone.state()).toEqual({ on: true, enabled: false });
    await button("Hang up").click();
    await textOf(thread).toMatch(/I left.*The microphone was turned off\./s);
    expect([await call.count(), (await microphone.state()).on]).toEqual([0, false]);

    expect(await bot.kill("SIGTERM")).toBe(0);
    const { stdout } = await threadhand(folder, ["cost", "--json"]);
    const rows = stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line))
      .filter(({ purpose }) => purpose === "voice");
    const spoken = live.answers.reduce((sum, { output }) => sum + output.audio, 0);
    expect(rows.reduce((sum, { audio }) => sum + (audio?.output ?? 0), 0)).toBe(spoken);
    expect(rows.reduce((sum, { usd }) => sum + usd, 0)).toBeGreaterThan((spoken * 64) / 1e6);
    expect(new Set(rows.map(({ user }) => user))).toEqual(new Set(["web:member"]));
  },
  240_000,
);

speaking("the microphone goes off when the bot refuses, fails or leaves, and the page says why", async () => {
  const { live, link } = await start({ users: ["web:approver"] });
  const { page, channel, thread, button, actAs } = await open(link);
  const call = page.getByRole("region", { name: "Voice call" });
  const microphone = await attachMicrophone(page);
  const isOff = () => until(async () => (await call.count()) === 0 && !(await microphone.state()).on);

  await actAs("Member");
  await button("Start a voice call").click();
  await textOf(channel).toContain("You are not allowed to use me here.");
  await isOff();
  expect(live.sessions).toEqual([]);

  await actAs("Approver");
  live.outage = 401;
  await button("Start a voice call").click();
  await textOf(thread).toContain("refused the API key");
  await isOff();

  live.outage = undefined;
  await thread.getByRole("button", { name: "Start a voice call" }).click();
  await textOf(call).toContain("Listening");
  await send(thread, "/voice leave");
  await textOf(thread).toContain("Approver asked me to.");
  await isOff();

  await page.getByRole("link", { name: "incidents" }).click();
  await textOf(channel).toContain("#incidents");
  expect(await button("Start a voice call").count()).toBe(0);
});

speaking("a handshake that breaks is tried once more, and then the page says so", async () => {
  const { link } = await start();
  const { page, channel, button } = await open(link);
  await attachMicrophone(page);
  let toBreak = 3;
  await page.route("**/api/calls", (route) => {
    const body = route.request().postDataJSON();
    const wrong = `sha-256 ${Array(32).fill("AB").join(":")}`;
    const answer = toBreak-- > 0 ? body.answer.replaceAll(/sha-256 [\w:]+/g, wrong) : body.answer;
    return route.continue({ postData: JSON.stringify({ ...body, answer }) });
  });

  await button("Start a voice call").click();
  await textOf(channel).toContain("broke as it was being made");
  expect(toBreak).toBe(1);
  await button("Start a voice call").click();
  await textOf(page.getByRole("region", { name: "Voice call" })).toContain("Listening");
});

test("a call's routes take only the chat's own page, its people and its channels with voice", async () => {
  const { link } = await start();
  const { origin, searchParams } = new URL(link);
  const post = async (path: string, body: object, headers: object = {}) => {
    const authorization = `Bearer ${searchParams.get("token")}`;
    const init = { method: "POST", body: JSON.stringify(body), headers: { authorization, ...headers } };
    const response = await fetch(`${origin}/api/${path}`, init);
    return { status: response.status, ...(await response.json()) };
  };
  const asked = { user: "web:member", channel: "web:general" };
  for (const path of ["call-offers", "calls"]) {
    expect(await post(path, asked, { authorization: "" })).toMatchObject({ status: 401 });
    expect(await post(path, asked, { origin: "http://other.invalid" })).toMatchObject({ status: 403 });
  }
  expect(await post("call-offers", { ...asked, user: "web:threadhand" })).toMatchObject({ status: 400 });
  expect((await post("call-offers", { ...asked, channel: "web:incidents" })).error).toContain("Voice is off");

  const { call, offer } = await post("call-offers", asked);
  expect(offer.match(/^a=candidate.*/gm)).toEqual([expect.stringMatching(/ UDP \d+ 127\.0\.0\.1 \d+ typ host/)]);
  expect((await post("calls", { call, answer: "hello" })).error).toContain("could not be read");
  expect((await post("calls", { call, answer: "hello" })).error).toContain("That call is over");

  for (let count = 0; count < 10; count++) expect(await post("call-offers", asked)).toMatchObject({ status: 200 });
  expect((await post("call-offers", asked)).error).toContain("10 microphones are on already");
});

test("doctor tries the voice model's key and the microphone's packages", async () => {
  const { folder, live } = await start();
  const findings = async () => {
    const { stdout } = await threadhand(folder, ["doctor", "--json"]);
    return stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  };
  live.outage = 401;
  expect(await findings()).toEqual(
    expect.arrayContaining([
      expect.objectContaining({
        check: "model live",
        status: "fail",
        fix: expect.stringContaining("models.live.apiKey"),
      }),
      expect.objectContaining({ check: "Local chat voice", status: "ok" }),
    ]),
  );
  live.outage = undefined;
  expect(await findings()).toContainEqual(expect.objectContaining({ check: "model live", status: "ok" }));
});
