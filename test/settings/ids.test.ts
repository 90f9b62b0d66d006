import { join } from "node:path";
import { expect, it } from "vitest";
import { loadSettings } from "../../src/settings/load.ts";
import { folderWith } from "../support/folder.ts";

const load = (text: string) =>
  loadSettings({ config: join(folderWith({ "threadhand.yaml": text }), "threadhand.yaml"), env: {} });

it("reads a bare, unquoted Discord id with every digit", async () => {
  const { defaults, channels } = await load(
    "defaults:\n  approvers: [1234567890123456789]\nchannels:\n  9234567890123456781: { mode: read-only }",
  );
  expect(defaults.approvers).toEqual(["discord:1234567890123456789"]);
  expect(channels).toEqual({ "discord:9234567890123456781": { mode: "read-only" } });
});

it("names the keys of a section that was given one value", () =>
  expect(load("budget: $5")).rejects.toThrow(/:1 budget: .*daily, monthly/));
