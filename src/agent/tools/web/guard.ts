import type { LookupOptions } from "node:dns";
import { lookup } from "node:dns/promises";
import { isIP, type LookupFunction } from "node:net";
import ipaddr from "ipaddr.js";

export type AddressCheck = (address: string) => boolean;

const GLOBAL_IPV6 = ipaddr.IPv6.parseCIDR("2000::/3");
/** This address looks public, but leads to the host of an Azure machine. */
const AZURE_HOST = "168.63.129.16";

/** An allow-list: only ordinary addresses of the public internet pass. */
export function isPublicAddress(address: string): boolean {
  if (!isIP(address) || !ipaddr.isValid(address)) return false;
  const parsed = ipaddr.process(address);
  if (parsed instanceof ipaddr.IPv6 && !parsed.match(GLOBAL_IPV6)) return false;
  return parsed.range() === "unicast" && parsed.toString() !== AZURE_HOST;
}

const refusal = (host: string) =>
  new Error(`${host} is a private address. web_fetch reaches only the public internet.`);

/** Checks what can be told without the network. The parser has already turned every spelling of an IP into one. */
export function checkUrl(written: string, allowed: AddressCheck, base?: URL): URL {
  if (!URL.canParse(written, base?.href)) throw new Error("That is not a URL. Start it with https://.");
  const url = new URL(written, base);
  if (url.protocol !== "http:" && url.protocol !== "https:") throw new Error("Only http and https URLs are fetched.");
  if (url.username || url.password) throw new Error("A URL with a user name or password is not fetched.");
  const host = url.hostname.replace(/^\[|\]$/g, "");
  if (isIP(host) && !allowed(host)) throw refusal(host);
  url.hash = "";
  return url;
}

/** The addresses of a name, unless one of them is not allowed. */
export async function checkedAddresses(host: string, allowed: AddressCheck, options: LookupOptions = {}) {
  const [first, ...others] = await lookup(host, { ...options, all: true });
  if (!first) throw new Error(`${host} has no address.`);
  if (![first, ...others].every(({ address }) => allowed(address))) throw refusal(host);
  return [first, ...others] as const;
}

/** Judges the very addresses that the socket will use, so a name cannot change its answer after the check. */
export const guardedLookup =
  (allowed: AddressCheck): LookupFunction =>
  (host, options, done) =>
    void checkedAddresses(host, allowed, options).then(
      (found) => (options.all ? done(null, [...found]) : done(null, found[0].address, found[0].family)),
      (error) => done(error, ""),
    );
