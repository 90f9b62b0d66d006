// These commands go only to the policy; none of them is run.
import { describe, expect, it } from "vitest";
import { formatOf } from "../../../src/agent/log/format.ts";
import { satisfies } from "../../../src/agent/log/votes.ts";
import { decide } from "../../../src/agent/permissions/decide.ts";
import { requirementsOfCall, withGateOf } from "../../../src/agent/permissions/gates.ts";
import { classify } from "../../../src/agent/permissions/shell/classify.ts";
import { oneStep } from "../../../src/agent/runbooks/definition.ts";
import { gateOnCheck } from "../../../src/agent/tasks/judge-check.ts";
import { policyOf } from "../../../src/channels/policy.ts";
import { scene } from "./support.ts";

const gates = [
  { rule: "shell(terraform apply *)", approvers: ["infra"], approvals: 2 },
  { rule: "shell(psql *)", approvers: ["dba"] },
  { rule: "read_file(hr/**)", approvers: ["hr"] },
];
const policy = (changes = {}) => ({ mode: "ask", allow: [], ask: [], deny: [], approvals: 1, gates, ...changes });
const who = (requirements) =>
  requirements
    .map(
      ({ approvers = "channel", needed, selfApproval }) => `${approvers}:${needed}${selfApproval === false ? "!" : ""}`,
    )
    .join(" ");
const run = (subject = "") => ({ acts: [{ kind: "run", subject }] });
const effectOf = (command) => classify(command, scene({ "hr/pay.csv": "1" }).workspace);

describe("a gate on the shell", () => {
  it.each([
    ["terraform apply", "infra:2"],
    ["sudo timeout 5 /usr/bin/terraform -chdir=prod apply -auto-approve", "infra:2"],
    ["sh -c 'terraform apply'", "infra:2"],
    ["echo start && terraform apply | tail", "infra:2"],
    ["terraform apply; psql -f up.sql", "infra:2 dba:1"],
    ["psql -f up.sql && rm -r state", "dba:1 channel:1"],
    ["sh -c 'psql -f up.sql; rm -r state'", "dba:1 channel:1"],
    ["terraform $VERB", "infra:2 channel:1"],
    ["cat up.sh | sh", "infra:2 dba:1 channel:1"],
    ["cat hr/pay.csv", "hr:1"],
    ["mv hr/pay.csv /tmp", "hr:1 channel:1"],
    ["terraform plan", "channel:1"],
  ])("has %s decided by %s", async (command, expected) => {
    expect(who(requirementsOfCall(policy(), { name: "shell" }, await effectOf(command)))).toBe(expected);
  });

  it("asks in spite of every mode, allow rule and grant, or refuses where nobody is asked", async () => {
    for (const command of ["psql -l", "$CLIENT -l", "cat hr/pay.csv"]) {
      const effect = await effectOf(command);
      const verdicts = ["ask", "accept-edits", "bypass", "unattended", "read-only"].map(
        (mode) => decide(policy({ mode, allow: ["shell"] }), "shell", effect, ["shell"]).verdict,
      );
      expect(verdicts.join(" "), command).toBe("ask ask ask deny deny");
    }
  });

  it("holds for a command that an inspect preset takes for a read", async () => {
    const settings = policy({ gates: [{ rule: "shell(kubectl get *)", approvers: ["sre"] }] });
    const effect = { acts: [{ kind: "read", subject: "kubectl get pods" }] };
    expect(decide(settings, "shell", effect, []).verdict).toBe("ask");
  });

  it("leaves out the channel's approvers where the rest would run unasked", async () => {
    const effect = await effectOf("npm test && psql -f up.sql");
    expect(who(requirementsOfCall(policy({ allow: ["shell(npm test)"] }), { name: "shell" }, effect))).toBe("dba:1");
  });

  it.each([
    ["sudo psql -c 'select 1'", "shell(psql *)"],
    ['terraform "$INPUT_VERB"', "shell(terraform apply *)"],
    ["python3 -c 'print(1)'", undefined],
    ['test -f "$INPUT_NAME"', undefined],
  ])("over the runbook check %s is %s", async (command, rule) => {
    expect(gateOnCheck(policy(), command, await classify(command, scene().workspace))).toBe(rule);
  });
});

it.each([
  [{ approvers: ["release"] }, {}, "release:1"],
  [{ approvers: ["release"] }, { approvals: 2 }, "release:2"],
  [
    { approvers: ["release"], approvals: 2 },
    { gates: [{ rule: "deploy(prod *)", approvers: ["cto"] }] },
    "release:2 cto:1",
  ],
  [{ approvals: 2 }, { gates: [{ rule: "deploy", approvers: ["cto"] }] }, "cto:1 channel:2"],
  [{ selfApproval: false }, { selfApproval: true }, "channel:1!"],
  [
    { selfApproval: false },
    { gates: [{ rule: "deploy", approvers: ["cto"], selfApproval: true }] },
    "channel:1! cto:1!",
  ],
])("has a tool with %j, in a channel with %j, ask %s", (settings, channel, expected) => {
  const [tool, loose] = [{ name: "deploy", ...settings }, policy({ mode: "bypass", allow: ["deploy"], ...channel })];
  expect(decide(withGateOf(loose, tool), "deploy", run("prod"), []).verdict).toBe("ask");
  expect(who(requirementsOfCall(loose, tool, run("prod")))).toBe(expected);
});

it("lets a channel add gates, but drop none, nor allow self-approval again", () => {
  const defaults = { gates: [gates[0]], selfApproval: false };
  const channels = { a: { gates: [gates[1]], selfApproval: true }, b: { gates: [] } };
  const of = (channel) => policyOf({ dataDir: "", models: {}, defaults, channels }, channel);
  expect([of("a"), of("b")]).toMatchObject([{ gates: gates.slice(0, 2), selfApproval: false }, defaults]);
});

describe("an approval that ana gave herself, as one of the dbas,", () => {
  const ana = { id: "ana", name: "ana" };
  const card = {
    request: { kind: "approval", needed: 1, requirements: [{ approvers: ["dba"], needed: 1 }] },
    run: { requester: ana },
    approvers: [ana],
    countedFor: new Map([["ana", [0]]]),
    settlement: { result: "approved", by: [ana] },
  };
  it.each([
    [[{ approvers: ["dba", "sre"], needed: 1 }], true],
    [[{ approvers: ["ana"], needed: 1 }], true],
    [[{ approvers: ["sre"], needed: 1 }], false],
    [[{ needed: 1 }], false],
    [[{ approvers: ["dba"], needed: 2 }], false],
    [[{ approvers: ["dba"], needed: 1, selfApproval: false }], false],
    [[...card.request.requirements, { approvers: ["sre"], needed: 1 }], false],
  ])("is enough for %j: %s", (requirements, enough) => {
    expect(satisfies(card, requirements)).toBe(enough);
  });
});

it("stores whatever names deciders in a format that the first release refuses to read", () => {
  const job = (signOff) => ({ type: "runbook", runbooks: [oneStep("a", "", { signOff })], inputs: {} });
  const opened = (request) => ({ events: [{ type: "request.opened", request }] });
  const entries = (named) => [
    opened({ kind: "approval", needed: 1, ...(named && { requirements: [{ needed: 1, approvers: ["dba"] }] }) }),
    opened({ kind: "offer", options: [{ job: job(named ? { approvers: ["dba"] } : true) }] }),
    { inputs: [{ type: "job", job: job(named ? { approvers: ["dba"] } : true) }] },
    { events: [{ type: "run.started", terms: { selfApproval: !named } }] },
  ];
  expect([entries(false).map(formatOf), entries(true).map(formatOf)]).toEqual([Array(4).fill(1), Array(4).fill(2)]);
});
