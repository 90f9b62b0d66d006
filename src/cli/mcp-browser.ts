import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { createInterface } from "node:readline";
import type { Browser } from "../agent/tools/mcp/oauth/log-in.ts";
import { messageOf, SetupError } from "../base/errors.ts";
import { showInvisible } from "../base/text.ts";

const WAIT_MINUTES = 10;

/** A login's way back: a browser on this machine comes to a loopback port, and from any other the address is pasted. */
export async function openBrowserSide(port: number): Promise<Browser & { close(): void }> {
  /** Tells whether the address is the answer that is awaited. */
  let offer = (_address: string) => false;
  const server = createServer((request, response) => {
    const isAwaited = offer(request.url ?? "");
    response.writeHead(isAwaited ? 200 : 400, { "content-type": "text/plain; charset=utf-8" });
    response.end(
      isAwaited ? "You can close this page. The terminal has the result." : "This is not the awaited login.",
    );
  });
  await once(server.listen(port, "127.0.0.1"), "listening").catch((error) => {
    throw new SetupError(`Port ${port} cannot be used (${messageOf(error)}).`, "Free it, or name another with --port.");
  });
  const redirectUri = `http://127.0.0.1:${(server.address() as AddressInfo).port}/callback`;

  function visit(url: URL, state: string): Promise<URLSearchParams> {
    console.log(`Open this in a browser, as the account that the bot is to use:\n\n${showInvisible(url.href)}\n`);
    console.log(`On another machine, the browser ends at ${redirectUri}, which does not load there.`);
    console.log("Then copy the whole address from its bar, paste it here and press Enter.");
    const pasted = createInterface({ input: process.stdin });
    let timer: NodeJS.Timeout;
    return new Promise<URLSearchParams>((resolve, reject) => {
      const late = new SetupError(`Nobody logged in within ${WAIT_MINUTES} minutes.`, "Run the command again.");
      timer = setTimeout(reject, WAIT_MINUTES * 60_000, late);
      offer = (address) => {
        const query = URL.canParse(address, redirectUri) ? new URL(address, redirectUri).searchParams : undefined;
        if (query?.get("state") !== state) return false;
        resolve(query);
        return true;
      };
      pasted.on("line", (line) => {
        if (line.trim() && !offer(line.trim())) console.log("That is not this login's address. Paste all of it.");
      });
    }).finally(() => {
      clearTimeout(timer);
      pasted.close();
    });
  }
  return { redirectUri, visit, close: () => void server.close() };
}
