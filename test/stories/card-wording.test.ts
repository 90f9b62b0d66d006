import { expect, it } from "vitest";
import { liftSlackPacing } from "../support/pacing.ts";
import { story } from "../support/story.ts";

function withStep(step, defaults = {}) {
  liftSlackPacing();
  const runbook = { description: "Ship", steps: [{ name: "Deploy checkout", do: "Deploy it.", ...step }] };
  const files = { "runbooks/ship.yaml": JSON.stringify(runbook) };
  return story("slack", { files, config: { runbooks: "./runbooks", defaults } });
}

it("says which job each button starts after a rollback that did not go through", async () => {
  const step = { verify: { run: "false" }, attempts: 1, rollback: { run: "echo undone > undo.txt" } };
  const { bot, model, mention } = await withStep(step);
  const thread = mention("/run ship");
  await thread.click("Roll back");
  await thread.click("Deny");
  await thread.shows("The rollback of “Deploy checkout” did not go through.");
  await expect.poll(thread.controls).toEqual(["Retry the step “Deploy checkout”", "Retry the rollback"]);

  await thread.click("Retry the rollback");
  await thread.click("Deny");
  await expect.poll(() => thread.count("Denied by ana")).toBeGreaterThanOrEqual(2);
  expect(model.requests).toHaveLength(1);
  await thread.click("Retry the step “Deploy checkout”");
  await expect.poll(thread.controls).toEqual(["Retry", "Roll back"]);
  expect([model.requests.length, bot.file("undo.txt")]).toEqual([2, undefined]);
});

it("names a button that is there, on a sign-off that can never pass", async () => {
  const { mention } = await withStep({ signOff: true }, { approvals: 2 });
  expect((await mention("/run ship").card("Reject")).text).toContain("Reject it, or add approvers");
});
