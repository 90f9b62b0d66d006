// Opens the link that `threadhand start` printed, as a browser would, and fetches every asset that the page names.
import assert from "node:assert/strict";

const link = new URL(process.argv[2]);
const headers = { authorization: `Bearer ${link.searchParams.get("token")}` };

async function load(path) {
  const response = await fetch(new URL(path, link), { headers });
  assert.equal(response.status, 200, `${path} answered ${response.status}`);
  return response.text();
}

assert.equal((await fetch(link.origin)).status, 401, "the chat opened without its token");
const assets = Array.from((await load("/")).matchAll(/(?:src|href)="([^"]*assets\/[^"]+)"/g), ([, path]) => path);
assert.ok(
  assets.some((path) => path.endsWith(".js")),
  "the page names no script",
);
for (const path of assets) assert.ok(await load(path), `${path} is empty`);
