import { PermissionFlagsBits as Can } from "discord.js";
import { describe, expect, test, vi } from "vitest";
import { diagnoseDiscord, discordInviteLink } from "../../../src/adapters/discord/setup.ts";
import { BOT, BOT_ROLE, DMS, GUILD, USERS } from "../../support/discord/guild.ts";
import { Op } from "../../support/discord/voice/opcodes.ts";
import { BRIDGE, LOUNGE, STAGE, startVoice } from "../../support/discord/voice/server.ts";
import { has } from "../../support/programs.ts";
import { until } from "../../support/thread.ts";
import { prepare, startServer } from "./harness.ts";

const tone = (hertz: number, ms = 200) =>
  Int16Array.from({ length: 24 * ms }, (_, i) => 8000 * Math.sin((2 * Math.PI * hertz * i) / 24_000));

/** Of a loud 20 ms frame, to the nearest 100 Hz. */
function pitchOf(frame: Int16Array): number {
  const crossings = frame.filter((sample, i) => i > 0 && sample < 0 !== frame[i - 1] < 0).length;
  return Math.max(...frame) > 4000 ? Math.round(crossings / 4) * 100 : 0;
}

/** A connected bot. ana is in Bridge. */
async function online({ configured = true, before = (_voice, _discord) => {} } = {}) {
  const discord = await startServer();
  const voice = await startVoice(discord);
  voice.move("ana", BRIDGE);
  before(voice, discord);
  const { adapter, heard: logged, start } = prepare(discord, { voice: configured });
  await start();
  const roomOf = (name: string) => adapter.audio.roomOf(discord.users[name], { channel: discord.channels[0] });
  const told = { present: [], audio: [], drained: 0, ended: [] };
  const join = async (name = "ana") =>
    adapter.audio.join(await roomOf(name), {
      present: (users) => (told.present = users),
      audio: (user, pcm) => told.audio.push({ user, pitch: pitchOf(pcm) }),
      drained: () => told.drained++,
      ended: (why) => told.ended.push(why),
    });
  const hears = (name: string, hertz: number) =>
    until(() => told.audio.some(({ user, pitch }) => user === discord.users[name] && pitch === hertz));
  /** Sound passes both ways. Each use needs a pitch of its own. */
  const talk = async (call, hertz: number, name = "ana") => {
    await voice.say(name, tone(hertz));
    await hears(name, hertz);
    call.play(tone(hertz));
    await until(() => voice.heard.some((frame) => pitchOf(frame) === hertz));
  };
  return { discord, voice, adapter, logged, told, roomOf, join, hears, talk };
}

async function inCall(options = {}) {
  const world = await online(options);
  const call = await world.join();
  call.listenTo([world.discord.users.ana, world.discord.users.ben]);
  return { ...world, call };
}

describe.skipIf(!(await has("openssl")))("Discord's voice channels", () => {
  test("each wanted person is heard by their own id, as people come and go and the keys change", async () => {
    const { discord, voice, told, call, hears, talk } = await inCall({
      before: (voice) => voice.move("otherbot", BRIDGE),
    });
    const { ana, ben, cy } = discord.users;
    expect(told.present).toEqual([ana]);
    await talk(call, 300);

    voice.move("ben", BRIDGE);
    voice.move("cy", BRIDGE);
    voice.move("dee", LOUNGE);
    await expect.poll(() => told.present).toEqual([ana, ben, cy]);
    await voice.say("cy", tone(900));
    await Promise.all([voice.say("ana", tone(400)), voice.say("ben", tone(700))]);
    await Promise.all([hears("ana", 400), hears("ben", 700)]);
    expect(told.audio.filter(({ user }) => user === cy)).toEqual([]);

    voice.move("ana", LOUNGE);
    await expect.poll(() => told.present).toEqual([ben, cy]);
    call.listenTo([]);
    call.listenTo([ben]);
    await talk(call, 500, "ben");

    await call.leave();
    await expect.poll(() => voice.botChannel).toBeUndefined();
    expect(told.ended).toEqual([]);
  });

  test("what is cleared is never sent, and is reported to the millisecond", async () => {
    const { voice, told, call } = await inCall();
    call.play(tone(400, 20_000));
    await until(() => voice.heard.length > 5 && voice.session.speaking);
    const unheardMs = call.clear();
    await until(() => !voice.session.speaking);
    await expect.poll(() => voice.heard.length * 20).toBe(20_000 - unheardMs);
    expect([unheardMs > 0, told.drained]).toEqual([true, 0]);

    voice.heard.length = 0;
    for (const ms of [5, 30, 15]) call.play(tone(400, ms));
    await expect.poll(() => [voice.heard.length, told.drained]).toEqual([3, 1]);
  });

  test("the call outlasts a dropped voice socket, a lost voice session, a new login and being alone", async () => {
    const { discord, voice, told, call, talk } = await inCall();
    voice.session.socket.terminate();
    await expect.poll(() => voice.attempts).toEqual({ joins: 1, resumes: 1 });
    await talk(call, 300);

    voice.session.socket.close(4006);
    await expect.poll(() => voice.attempts.joins).toBe(2);
    await talk(call, 400);

    discord.gateway.refuseResumes = "anew";
    discord.dropSocket();
    await until(() => voice.attempts.joins === 3);
    await talk(call, 500);

    voice.move("ana", null);
    await expect.poll(() => told.present).toEqual([]);
    voice.move("ben", BRIDGE);
    await talk(call, 600, "ben");
    expect(told.ended).toEqual([]);
  });

  test("sound waits while the bot has no voice session, and none of it is lost", async () => {
    const { discord, voice, told, call } = await inCall();
    const request = new Promise((resolve) => {
      discord.gateway.onVoiceRequest = resolve;
    });
    voice.session.socket.close(4006);
    const mainSession = await request;
    call.play(tone(400));
    voice.onRequest(mainSession, BRIDGE);
    await expect.poll(() => [voice.heard.length, told.drained]).toEqual([10, 1]);
  });

  test("a join that Discord never answers is given up", async () => {
    const { discord, join } = await online();
    const asked = new Promise((resolve) => {
      discord.gateway.onVoiceRequest = resolve;
    });
    vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
    try {
      const joining = join();
      await asked;
      vi.advanceTimersByTime(30_000);
      await expect(joining).rejects.toThrow("no connection to Discord's voice server for 30 s");
    } finally {
      vi.useRealTimers();
    }
  });

  test("damaged packets and key messages end neither the call nor the process", async () => {
    const { voice, logged, call, talk } = await inCall();
    voice.session.sendDatagram(Buffer.alloc(10));
    voice.session.send(Op.Proposals, Buffer.of(0, 1, 2));
    await expect.poll(() => logged.warnings.length).toBe(2);
    voice.session.forwardDamaged(USERS.ana);
    await talk(call, 300);

    const keys = voice.session.group.people.get(USERS.ana);
    await voice.say("ana", tone(900, 1000), { endToEnd: false });
    await until(() => voice.session.group.people.get(USERS.ana) !== keys);
    await talk(call, 400);
  });

  test.each([
    ["removed", null, {}],
    ["moved", LOUNGE, {}],
    ["muted", BRIDGE, { mute: true }],
  ])("a bot that is %s leaves, says why, and can be called again", async (why, channel, flags) => {
    const { discord, voice, told, join, talk } = await inCall();
    voice.move("self", channel, flags);
    await expect.poll(() => told.ended).toEqual([expect.stringContaining(why)]);
    await expect.poll(() => voice.botChannel).toBeUndefined();

    await (await join()).leave();
    const call = await join();
    call.listenTo([discord.users.ana]);
    await talk(call, 300);
    expect(told.ended).toHaveLength(1);
  });

  test("a join that cannot work names its reason", async () => {
    const { discord, voice, adapter, roomOf, join } = await online({
      before(voice, { channelsById }) {
        channelsById.get(LOUNGE).permission_overwrites = [{ id: BOT_ROLE, type: 0, allow: "0", deny: `${Can.Speak}` }];
        voice.move("ben", LOUNGE);
        voice.move("cy", STAGE);
      },
    });
    expect(await roomOf("ana")).toEqual({ id: `discord:${BRIDGE}`, name: "Bridge", group: GUILD });
    expect(await roomOf("dee")).toBeUndefined();
    expect(await adapter.audio.roomOf(discord.users.ana, { channel: `discord:${DMS.ana}` })).toBeUndefined();
    await expect(join("ben")).rejects.toThrow("Give the bot Speak in the voice channel Lounge.");
    await expect(join("cy")).rejects.toThrow("not stages");
    expect(voice.attempts.joins).toBe(0);

    voice.refuseWith = 4021;
    await expect(join()).rejects.toThrow("keeps closing the connection");
    await expect.poll(() => voice.botChannel).toBeUndefined();
    expect(voice.attempts.joins).toBe(6);

    discord.gateway.dispatch("CHANNEL_UPDATE", { ...discord.getChannel(BRIDGE), user_limit: 1 });
    voice.move("ben", BRIDGE);
    await until(async () => (await roomOf("ben")).name === "Bridge");
    await expect(join()).rejects.toThrow("Bridge is full");
  });

  test("the voice intent is asked for only once voice is used", async () => {
    const { discord, roomOf } = await online({ configured: false });
    expect(discord.gateway.followsVoiceStates).toBe(false);
    expect(await roomOf("ana")).toMatchObject({ name: "Bridge" });
    expect(discord.gateway.followsVoiceStates).toBe(true);
  });

  test("the bot does not linger in a channel, after a crash or a stop", async () => {
    const { voice, adapter, told, join } = await online({ before: (voice) => voice.move("self", BRIDGE) });
    await expect.poll(() => voice.botChannel).toBeUndefined();
    await join();
    await adapter.stop();
    await expect.poll(() => voice.botChannel).toBeUndefined();
    expect(told.ended).toEqual(["The bot is shutting down."]);
  });
});

test("with voice, doctor asks for Speak, and its invite link gives it", async () => {
  const discord = await startServer();
  const link = discordInviteLink(BOT, true);
  expect((await diagnoseDiscord(discord.config, [], true)).slice(3)).toMatchObject([
    { status: "fail", detail: "In Ops, the bot lacks Speak.", fix: `Invite it again: ${link}` },
    { check: "Discord voice", status: "ok" },
  ]);
  discord.botPermissions = BigInt(new URL(link).searchParams.get("permissions"));
  expect((await diagnoseDiscord(discord.config, [], true)).filter(({ status }) => status !== "ok")).toEqual([]);
});
