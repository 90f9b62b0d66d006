import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startProcess, tempFolder } from "../../store/support.ts";
import { has } from "../../support/programs.ts";
import { ask, chatEvents, modelOf } from "./support.ts";

test.skipIf(!(await has("openssl")))("a private certificate is refused with advice that works", async () => {
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(tempFolder(), name));
  const request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1".split(" ");
  execFileSync("openssl", [...request, "-keyout", key, "-out", cert], { stdio: "ignore" });
  const server = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, (_, response) => {
    for (const event of chatEvents([{ content: "Trusted." }])) response.write(`data: ${JSON.stringify(event)}\n\n`);
    response.end();
  });
  onTestFinished(() => void server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const settings = { provider: "openai-compatible", model: "m", baseUrl: `https://127.0.0.1:${server.address().port}` };

  const { failure, billed } = await ask(await modelOf(settings));
  expect([failure.kind, billed]).toEqual(["permanent", false]);
  expect(failure.message).toContain("NODE_EXTRA_CA_CERTS");

  const { lines, ended } = startProcess(
    `import { createModel } from "./src/agent/models/create.ts";
    const model = await createModel("main", ${JSON.stringify(settings)});
    await model.call({ system: "", messages: [], tools: [] }, { signal: new AbortController().signal, onText: console.log });`,
    { before: `export NODE_EXTRA_CA_CERTS='${cert}'` },
  );
  await ended;
  expect(lines).toEqual(["Trusted."]);
});
