import { expect, it, onTestFinished, vi } from "vitest";
import { decide } from "../../../src/agent/permissions/decide.ts";
import { classify } from "../../../src/agent/permissions/shell/classify.ts";
import { webFetchTool } from "../../../src/agent/tools/web/fetch.ts";
import { isListableAddress } from "../../../src/agent/tools/web/listed.ts";
import { parseSettings } from "../../../src/settings/load.ts";
import { serve } from "../../support/http.ts";
import { toolHarness } from "../tools/support.ts";
import { ASKS, INSPECT, LOOKS } from "./preset-cases.ts";

function judging({ inspect = INSPECT, files = {}, ...rules } = {}) {
  const { workspace, root } = toolHarness({ "notes.txt": "hi", ...files });
  const settings = { mode: "ask", allow: [], ask: [], deny: [], ...rules };
  const judge = async (command: string) => decide(settings, "shell", await classify(command, workspace, inspect), []);
  async function passing(commands: string[]) {
    const decisions = await Promise.all(commands.map(judge));
    return commands.filter((_, at) => decisions[at].verdict === "allow");
  }
  return { judge, passing, root };
}

it("passes everyday looks, also in read-only mode", async () => {
  expect(await judging({ mode: "read-only" }).passing(LOOKS)).toEqual(LOOKS);
});

it.each(Object.entries(ASKS))("asks about a command that %s", async (_, commands) => {
  expect(await judging().passing(commands)).toEqual([]);
});

it("passes only what the named presets know", async () => {
  expect(await judging({ inspect: [] }).passing(LOOKS)).toEqual([]);
  const helm = LOOKS.filter((command) => command.startsWith("helm"));
  expect(await judging({ inspect: ["helm"] }).passing(LOOKS)).toEqual(helm);
});

it("lets deny rules, ask rules and gates win, wherever the options stand", async () => {
  const { judge } = judging({
    deny: ["shell(kubectl get configmap *)"],
    ask: ["shell(kubectl logs * -n vault)"],
    gates: [{ rule: "shell(aws s3 ls *)", approvers: ["slack:S1"] }],
  });
  expect((await judge("kubectl get -n shop configmap app")).verdict).toBe("deny");
  expect((await judge("kubectl -nvault logs web")).verdict).toBe("ask");
  expect((await judge("aws s3 --region us-east-1 ls")).reason).toContain("gate");
});

it("holds a change to its gate, wherever the options stand", async () => {
  const rules = ["kubectl rollout restart *", "aws ec2 terminate-instances *", "gcloud compute instances delete db"];
  const { passing } = judging({ mode: "bypass", gates: rules.map((rule) => ({ rule: `shell(${rule})` })) });
  const gated = [
    "kubectl rollout -n prod restart deploy/api",
    'sudo kubectl --context a rollout -n "$NS" restart deploy/api',
    "aws --profile p ec2 --region eu-west-1 --no-cli-pager terminate-instances --instance-ids i-1",
    "gcloud compute --project p instances delete --quiet db",
  ];
  const others = [
    "kubectl rollout -n prod pause deploy/restart",
    `gh pr create --base main --head fix --label bug --draft --title fix --body "${"A line. ".repeat(2500)}"`,
    `kubectl run job ${"--env name --labels app ".repeat(8)} --image busybox`,
  ];
  expect(await passing([...gated, ...others])).toEqual(others);
});

it("says which preset passed a command, or why it did not", async () => {
  const { judge } = judging();
  expect((await judge("kubectl get pods; df | wc")).reason).toBe("It only reads, by the kubectl and host presets.");
  expect((await judge("kubectl logs web -f")).reason).toMatch(/kubectl preset does not pass it: the option "-f"/);
  expect((await judging({ mode: "read-only" }).judge("docker stats")).reason).toContain("without --no-stream");
});

it("passes nothing that a file of the model's could steer", async () => {
  const commands = ["docker compose ps", "docker compose -p shop ps"];
  expect(await judging({ files: { "compose.yaml": "" } }).passing(commands)).toEqual([commands[1]]);
  expect(await judging({ allow: ["shell(make)"] }).passing(["make; docker compose ps"])).toEqual([]);

  const { judge, root } = judging();
  vi.stubEnv("HOME", `${root}/home`);
  onTestFinished(() => void vi.unstubAllEnvs());
  expect((await judge("curl http://127.0.0.1:8080/")).reason).toContain("the home folder");
});

it.each([
  [{ inspect: ["kubctl"] }, "Name one of kubectl"],
  [{ inspect: ["http(https://*/**)"] }, "lists no URLs"],
  [{ inspect: ["http(status.example.com)"] }, "lists no URLs"],
  [{ inspectAccess: { gh: { hosts: ["https://api.github.com"] } } }, "is not a host"],
])("refuses %j", (defaults, message) => {
  expect(() => parseSettings({ defaults }, { env: {} })).toThrow(message);
});

it("lets web_fetch read a listed private URL, and follow it only to listed ones", async () => {
  const asked: string[] = [];
  const { url, close } = await serve(({ url = "" }, response) => {
    asked.push(url);
    const location = new URLSearchParams(url.split("?")[1]).get("to");
    response.writeHead(location ? 302 : 200, { "content-type": "text/plain", ...(location && { location }) }).end("up");
  });
  onTestFinished(close);
  const tool = webFetchTool({ inspect: [`http(${url}/api/**)`] });
  const { effect, output } = toolHarness();

  expect((await effect(tool, { url: `${url}/api/health` })).acts).toMatchObject([{ kind: "read" }]);
  expect(await output(tool, { url: `${url}/api/a?to=/api/b` })).toContain("up");
  await expect(output(tool, { url: `${url}/api/a?to=/admin` })).rejects.toThrow("not a listed URL");
  await expect(effect(tool, { url: `${url}/api/../admin` })).rejects.toThrow("private address");
  expect(asked).toEqual(["/api/a?to=/api/b", "/api/b", "/api/a?to=/admin"]);

  const addresses = ["10.1.2.3", "169.254.169.254", "::ffff:169.254.169.254", "fd00:ec2::254", "0.0.0.0"];
  expect(addresses.filter(isListableAddress)).toEqual(["10.1.2.3"]);
});
