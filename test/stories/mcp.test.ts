import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { getRequestListener } from "@hono/node-server";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { describe, expect, it, onTestFinished } from "vitest";
import { audited } from "../support/audit.ts";
import { setDate } from "../support/clock.ts";
import { newGate } from "../support/gate.ts";
import { serve } from "../support/http.ts";
import { consent, startOAuthMcp, TOKEN_MS } from "../support/oauth-mcp.ts";
import { finished } from "../support/process.ts";
import { callsThenSays, PLATFORMS, story } from "../support/story.ts";
import { until } from "../support/thread.ts";

describe.each(PLATFORMS)("on %s", (platform) => {
  it("uses a server behind OAuth after a login beside the running bot, and after its token has expired", async () => {
    const { url, issuer, state } = await startOAuthMcp();
    const { bot, model, mention } = await story(platform, {
      config: { mcp: { tickets: { url, oauth: { issuer } } }, defaults: { allow: ["tickets__whoami"] } },
    });
    model.script(callsThenSays([{ name: "tickets__reconnect" }]));
    await mention("Any tickets?").ended();
    expect(model.requests.at(-1).last).toContain("threadhand mcp login tickets");

    const login = bot.spawn(["mcp", "login", "tickets"]);
    const answer = await consent(await until(() => /^(http\S+)\n/m.exec(login.stdout)?.[1]));
    // One platform's operator has a browser on the bot's machine, and the other's pastes the address.
    if (platform === "slack") {
      expect((await fetch(new URL("?code=stray&state=other", answer))).status).toBe(400);
      await fetch(answer).then((page) => page.text());
    } else {
      login.child.stdin.write(`half an address\n${answer}\n`);
    }
    expect(await finished(login)).toMatchObject({ code: 0, stdout: expect.stringContaining("offers 2 tools") });

    model.script(callsThenSays([{ name: "tickets__whoami" }]));
    await mention("Who are you there?").ended();
    setDate(Date.now() + TOKEN_MS + 60_000);
    const thread = mention("And now?");
    await thread.ended();

    expect(model.requests.at(-1).last).toContain("ana with [redacted]");
    expect(state.ran).toEqual(["whoami", "whoami"]);
    expect(state.grants).toEqual(["authorization_code", "refresh_token"]);
    const seen = [login.stdout, bot.log(), JSON.stringify(model.requests.map(({ body }) => body))].join();
    expect(state.tokens.filter((token) => seen.includes(token))).toEqual([]);
    expect((await audited(bot, 1)).find(({ subject }) => subject === "mcp.login")).toMatchObject({
      by: [expect.stringMatching(/ \(cli\)$/)],
      args: { server: "tickets", issuer },
    });
    await bot.stop();
    const holders = readdirSync(bot.folder, { recursive: true, encoding: "utf8" })
      .map((name) => join(bot.folder, name))
      .filter((file) => statSync(file).isFile() && readFileSync(file).includes(state.tokens.at(-1)));
    expect(new Set(holders.map((file) => statSync(file).mode & 0o777))).toEqual(new Set([0o600]));
    if (platform === "discord") return;
    await bot.cli("mcp", "logout", "tickets");
    expect((await bot.cli("audit", "--json")).stdout).toContain("mcp.logout");
  });

  it("shows progress on the call's line, and asks before it opens a link", async () => {
    const gate = newGate();
    const handler = createMcpHandler(() => {
      const server = new McpServer({ name: "db", version: "1" });
      server.registerResource("report", "db://report", {}, () => ({
        contents: [{ uri: "db://report", text: "7 rows" }],
      }));
      server.registerTool("copy", {}, async ({ mcpReq }) => {
        const params = { progressToken: mcpReq._meta.progressToken, progress: 2, total: 5, message: "Copying rows" };
        await mcpReq.notify({ method: "notifications/progress", params });
        await gate.wait();
        return { content: [{ type: "resource_link", name: "report", uri: "db://report" }] };
      });
      return server;
    });
    const { url, close } = await serve(getRequestListener(handler.fetch, { overrideGlobalObjects: false }));
    onTestFinished(close);
    const { model, mention } = await story(platform, {
      config: { mcp: { db: { url } }, defaults: { allow: ["db__copy"] } },
    });
    const turns = [{ name: "db__copy" }, { name: "db__read_resource", args: { uri: "db://report" } }];
    model.script(({ results }) => (results.length < 2 ? { calls: [turns[results.length]] } : "Done."));
    const thread = mention("Copy it.");
    await thread.shows(/db__copy`? · `?40% Copying rows/);
    gate.open();
    await thread.click("Approve");
    await thread.shows("Done.");
    expect(model.requests.at(-1).results).toEqual([
      expect.stringContaining("Open it with db__read_resource"),
      expect.stringContaining("7 rows"),
    ]);
  });
});

it("explains a login that cannot be made, and a rule on a resource", async () => {
  const { url, host } = await startOAuthMcp();
  const { bot } = await story("slack", {
    start: false,
    config: { mcp: { tickets: { url } }, defaults: { allow: ["tickets__read_resource(docs://*)"] } },
  });
  const [unknown, elsewhere, explained] = await Promise.all([
    bot.cli("mcp", "login", "ticket"),
    bot.cli("mcp", "login", "tickets"),
    bot.cli("policy", "explain", "tickets__read_resource(docs://a)"),
  ]);
  expect(unknown).toMatchObject({ code: 1, stderr: expect.stringContaining("Name one of: tickets.") });
  expect(elsewhere).toMatchObject({ code: 1, stderr: expect.stringContaining(`add "${host}" to`) });
  expect(explained.stdout).toMatch(/Verdict: +allow/);
  expect(await bot.cli("mcp", "logout", "tickets")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("no login"),
  });
});
