import { expect, it } from "vitest";
import { z } from "zod";
import { offeredTo } from "../../../src/agent/tools/offer.ts";
import { policyOf } from "../../../src/channels/policy.ts";

const frame = { conversation: { loadedTools: new Set() } };
const policy = policyOf({ dataDir: "data", models: {}, defaults: {}, channels: {} }, "slack:C1");
const deploy = { name: "deploy", description: "Deploys.", input: z.object({}), namesApprovers: true, run: () => "" };
const specUnder = (changes: object) => offeredTo(frame, [deploy], { ...policy, ...changes }, { vision: false })[0];

it("keeps a tool's spec from turn to turn, which the caches need, until its description changes", () => {
  const first = specUnder({});
  expect(specUnder({})).toBe(first);
  expect(specUnder({ mode: "bypass" })).toEqual({ ...first, description: "Deploys.\nIt needs no approval." });
  expect(specUnder({})).toEqual(first);
});
