import { expect, onTestFinished, test, vi } from "vitest";
import { prepare } from "./harness.ts";

function useFakeDate() {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
}

const grid = (enterprise_id: string, teams: string[]) => ({
  team_id: "T02",
  enterprise_user: { enterprise_id, teams },
});

test.each([
  ["a member", {}, true, false],
  ["an owner", { is_owner: true }, true, true],
  ["a guest", { is_restricted: true }, false, false],
  ["a single-channel guest", { is_ultra_restricted: true }, false, false],
  ["a stranger", { is_stranger: true }, false, false],
  ["a deactivated admin", { deleted: true, is_admin: true }, false, false],
  ["another team's admin", { team_id: "T02", is_admin: true }, false, false],
  ["someone of no known team", { team_id: undefined }, false, false],
  ["a sister workspace's admin", { ...grid("E01", ["T02"]), is_admin: true }, true, false],
  ["an admin who is in both workspaces", { ...grid("E01", ["T01", "T02"]), is_admin: true }, true, true],
  ["someone of another organisation", grid("E02", ["T01"]), false, false],
])("%s", async (_, traits, member, admin) => {
  const { slack, adapter, place } = await prepare();
  Object.assign(slack.profiles.get("UDEE"), traits);
  const person = await adapter.person(slack.users.dee, place.channel);
  expect(person).toEqual({ id: slack.users.dee, name: "dee", timezone: "UTC", member, admin });
});

test("200 look-ups of three people make three calls", async () => {
  const { slack, adapter, place, callsOf } = await prepare();
  const people = [slack.users.ana, slack.users.ben, slack.users.cy];
  await Promise.all(Array.from({ length: 200 }, (_, n) => adapter.person(people[n % 3], place.channel)));
  expect(callsOf("users.info")).toBe(3);
});

test("a demotion shows within seconds where it matters", async () => {
  const { slack, adapter, place } = await prepare();
  useFakeDate();
  const standing = async () => [
    (await adapter.person(slack.users.root, place.channel, true)).admin,
    await adapter.inGroup(slack.users.ana, [slack.group], place.channel),
  ];
  expect(await standing()).toEqual([true, true]);
  slack.profiles.get("UROOT").is_admin = false;
  slack.groups.set("S01", []);
  vi.advanceTimersByTime(4000);
  expect(await standing()).toEqual([false, false]);
});

test("a minute of steady checks against three groups stays within the tier", async () => {
  const { slack, adapter, place, callsOf } = await prepare();
  useFakeDate();
  slack.groups.set("S02", []).set("S03", []);
  for (let tick = 0; tick < 600; tick++) {
    await adapter.inGroup(slack.users.dee, ["slack:S01", "slack:S02", "slack:S03"], place.channel);
    vi.advanceTimersByTime(100);
  }
  expect(callsOf("usergroups.users.list")).toBeLessThanOrEqual(20);
});

test("other sorts of id are ignored, and an unreadable group throws unless another has the person", async () => {
  const { slack, adapter, place } = await prepare();
  const has = (user: string, ...groups: string[]) => adapter.inGroup(user, groups, place.channel);
  expect(await has(slack.users.ana, slack.users.ana, "discord:123")).toBe(false);
  expect(await has(slack.users.ana, "slack:S99", slack.group)).toBe(true);
  await expect(has(slack.users.dee, "slack:S99", slack.group)).rejects.toThrow(/no such user group/);
});

test("a failure is not remembered, but a rate limit is honoured", async () => {
  const { slack, adapter, place, callsOf } = await prepare();
  useFakeDate();
  const ana = () => adapter.person(slack.users.ana, place.channel);
  slack.fail({ on: "lookup", with: "error" });
  slack.fail({ on: "lookup", with: { retryAfter: 30 } });
  await expect(ana()).rejects.toMatchObject({ kind: "passing" });
  await expect(ana()).rejects.toMatchObject({ kind: "limited" });
  await expect(ana()).rejects.toMatchObject({ kind: "limited" });
  expect(callsOf("users.info")).toBe(2);
  vi.advanceTimersByTime(30_000);
  expect(await ana()).toMatchObject({ name: "ana" });
});

test("with an org-wide install, a group is looked for in each of the person's workspaces", async () => {
  const { slack, adapter, place } = await prepare();
  slack.orgWide = true;
  for (const id of ["UANA", "UDEE"]) Object.assign(slack.profiles.get(id), grid("E01", ["T02", "T01"]));
  Object.assign(slack.profiles.get("UGUEST"), grid("E01", ["T02"]));
  const { ana, dee, guest } = slack.users;
  const answers = [ana, dee, guest].map((user) => adapter.inGroup(user, [slack.group], place.channel));
  expect(await Promise.all(answers)).toEqual([true, false, false]);
});

test.each([
  ["an admin of the channel's workspace", { ...grid("E01", ["T01"]), team_id: "T01" }, "C00", true],
  ["the same, with the organisation for a team", { ...grid("E01", ["T01"]), team_id: "E01" }, "C00", true],
  ["an admin of a sister workspace", grid("E01", ["T01", "T02"]), "C00", false],
  ["an admin of it is not known which", { ...grid("E01", ["T01", "T02"]), team_id: "E01" }, "C00", false],
  ["a workspace's admin in a DM", { ...grid("E01", ["T01"]), team_id: "T01" }, "DUROOT", false],
  ["the organisation's admin", { enterprise_user: { enterprise_id: "E01", is_admin: true } }, "DUROOT", true],
])("with an org-wide install, %s", async (_, traits, channel, admin) => {
  const { slack, adapter } = await prepare();
  slack.orgWide = true;
  Object.assign(slack.profiles.get("UROOT"), traits);
  expect(await adapter.person(slack.users.root, `slack:${channel}`)).toMatchObject({ member: true, admin });
});

test("a free plan's lack of user groups names its fix", async () => {
  const { slack, adapter, place } = await prepare();
  slack.api.refusals.set("usergroups.users.list", ["plan_upgrade_required"]);
  await expect(adapter.inGroup(slack.users.ana, [slack.group], place.channel)).rejects.toThrow(/paid Slack plan/);
});
