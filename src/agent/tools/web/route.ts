import { isIPv6 } from "node:net";
import { Agent, type Dispatcher, ProxyAgent } from "undici";
import { codeOf } from "../../../base/errors.ts";
import { proxyFor } from "../../../base/proxy.ts";
import { type AddressCheck, checkedAddresses, guardedLookup } from "./guard.ts";

const TRUST = "THREADHAND_FETCH_TRUSTS_PROXY";
const ADVICE = `If the proxy itself refuses private addresses, ${TRUST}=1 lets it look up names.`;

const trustsProxy = (): boolean => process.env[TRUST] === "1";

/** What to add to the reason for a failure, if a proxy that wants a name or a certain port may be its cause. */
export const proxyAdvice = (reason: string): string =>
  reason.startsWith("Proxy response") && !trustsProxy() ? `. ${ADVICE}` : "";

/** A way to `url` that ends at no private address. The caller destroys it. */
export async function routeTo(url: URL, allowed: AddressCheck): Promise<Dispatcher> {
  const uri = proxyFor(url);
  if (!uri) return new Agent({ connect: { lookup: guardedLookup(allowed) } });
  const found = await checkedAddresses(url.hostname.replace(/^\[|\]$/g, ""), allowed).catch((error) => {
    // A failed look-up has a code, and the guard's refusal has none.
    if (!codeOf(error)) throw error;
    return undefined;
  });
  if (trustsProxy()) return new ProxyAgent({ uri, proxyTunnel: false });
  if (!found) throw new Error(`${url.hostname} cannot be looked up here, so it may be a private address. ${ADVICE}`);

  // The proxy is asked for a tunnel to the address that was checked, since a name could give it another.
  const { address } = found.find(({ family }) => family === 4) ?? found[0];
  const checked = new URL(url.origin);
  checked.hostname = isIPv6(address) ? `[${address}]` : address;
  return new ProxyAgent({ uri, proxyTunnel: true }).compose(
    (dispatch) => (request, handler) =>
      dispatch(
        {
          ...request,
          origin: checked.origin,
          headers: { ...request.headers, host: url.host } as Record<string, string>,
        },
        handler,
      ),
  );
}
