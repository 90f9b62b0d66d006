import { messageOf, SetupError } from "../../base/errors.ts";
import { proxyFor } from "../../base/proxy.ts";
import { oneLine } from "../../base/text.ts";
import { isMcpTool } from "../tools/mcp/names.ts";
import type { ApiError } from "./api-error.ts";
import type { Endpoint } from "./endpoint.ts";
import type { ModelFailure, ToolSpec } from "./model.ts";
import { PROVIDERS } from "./providers.ts";
import { WORDINGS } from "./quirks.ts";

/** Every later request of a thread carries its history, and with it whatever the provider objected to. */
export const WAY_OUT = "If it happens again in this thread, send /reset or start a new thread.";

const permanent = (problem: string, fix: string): ModelFailure => ({ kind: "permanent", message: `${problem} ${fix}` });
const quoted = (text: string, { apiKey }: Endpoint) => oneLine(apiKey ? text.replaceAll(apiKey, "[key]") : text, 300);
const signsIn = ({ provider, apiKey }: Endpoint) => Boolean(PROVIDERS[provider].cloud) && !apiKey;

function networkCode(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  return "code" in error && typeof error.code === "string" ? error.code : networkCode(error.cause);
}

/** For an error that came before any request was made. */
export function unsentFailure(error: unknown, endpoint: Endpoint): ModelFailure {
  const { name, provider } = endpoint;
  if (error instanceof SetupError) return permanent(error.problem, error.fix);
  if (
    networkCode(error) === "ERR_INVALID_CHAR" ||
    (error instanceof TypeError && /header|ByteString/i.test(error.message))
  ) {
    return permanent("The key holds a character that no key has.", `Correct models.${name}.apiKey.`);
  }
  const said = quoted(messageOf(error), endpoint);
  if (signsIn(endpoint) && !(error instanceof Error && error.name.startsWith("AI_"))) {
    const fix = `Check the machine's cloud credentials, or set models.${name}.credentials.`;
    return { kind: "passing", message: `Signing in to ${provider} failed (${said}). ${fix}` };
  }
  return permanent(`The request could not be put in ${provider}'s format (${said}).`, WAY_OUT);
}

export function networkFailure(error: unknown, { name, baseUrl }: Endpoint): ModelFailure {
  const code = networkCode(error) ?? "";
  const { host } = new URL(baseUrl);
  if (/CERT|SELF_SIGNED|UNABLE_TO_VERIFY|EPROTO|ERR_SSL/.test(code)) {
    return permanent(
      `No secure connection to ${host} could be made (${code}).`,
      `Check models.${name}.baseUrl; for a private certificate authority, set NODE_EXTRA_CA_CERTS in the real environment, not in .env.`,
    );
  }
  if (!/ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UNREACH/.test(code)) {
    return { kind: "passing", message: `The answer from ${host} broke off${code ? ` (${code})` : ""}.` };
  }
  const proxy = proxyFor(baseUrl);
  const [what, fix] = proxy
    ? [`The proxy at ${new URL(proxy).host}`, "Check HTTPS_PROXY, HTTP_PROXY and NO_PROXY."]
    : [`The model server at ${host}`, `Check that it is running, and models.${name}.baseUrl.`];
  return { kind: "passing", message: `${what} cannot be reached (${code}). ${fix}` };
}

/** One request that is larger than a whole minute's allowance never passes, however long it waits. */
function exceedsAllowance(message: string): boolean {
  const [, limit, requested] = /Limit:? (\d+),.{0,30}?Requested:? ~?(\d+)/i.exec(message) ?? [];
  return Number(requested) > Number(limit);
}

export const isAboutToolSchema = (errorText: string): boolean =>
  WORDINGS.someToolSchema.test(errorText) && !WORDINGS.badCall.test(errorText);

/** An MCP tool's schema is someone else's, so it is the likeliest to be refused. */
function schemaFix(tools: readonly ToolSpec[]): string {
  const outside = tools.flatMap(({ name }) => (isMcpTool(name) ? name : []));
  const suspects = outside.length ? `the MCP tools (${oneLine(outside.join(", "), 300)})` : "your own tools";
  return `Check ${suspects}, and name the one at fault or its server under disable.`;
}

export function failureOf(
  { status, codes, message, retryAfterMs }: ApiError,
  endpoint: Endpoint,
  tools: readonly ToolSpec[],
): ModelFailure {
  const { name, provider, id } = endpoint;
  const errorText = `${codes} ${message}`;
  const detail = [status && `HTTP ${status}`, quoted(message, endpoint)].filter(Boolean).join(": ");
  const because = detail ? ` (${detail})` : "";

  // A provider's own words about a key often quote part of it, so they are left out.
  if (status === 401 || WORDINGS.badKey.test(codes)) {
    if (signsIn(endpoint)) return permanent(`${provider} refused the credentials (HTTP 401).`, "Check their roles.");
    const where = [`models.${name}.apiKey`, PROVIDERS[provider].keys[0]].filter(Boolean).join(" or ");
    return permanent(`The model provider refused the API key (HTTP ${status ?? 401}).`, `Set a valid one in ${where}.`);
  }
  if (status === 407) return permanent("The proxy wants a login (HTTP 407).", "Set it in HTTPS_PROXY or HTTP_PROXY.");
  const throttled = WORDINGS.throttle.test(errorText) || (status === 429 && provider === "dashscope");
  if (status === 402 || (!throttled && WORDINGS.noCredit.test(errorText))) {
    const problem = `The account at the model provider is out of credit${because}.`;
    return { ...permanent(problem, "Add credit or raise its limit."), cause: "credit" };
  }
  if (status === 413 || (status === 429 ? exceedsAllowance(message) : WORDINGS.overflow.test(errorText))) {
    return { kind: "overflow", message: `The conversation is too long for ${id}.` };
  }
  if (status === 429 || throttled) {
    const limiting = `The model provider is limiting requests${because}.`;
    return { kind: "passing", cause: "throttle", message: limiting, retryAfterMs };
  }
  if (WORDINGS.moderation.test(errorText)) {
    return permanent(`The model provider's filter refused something in this thread${because}.`, WAY_OUT);
  }
  if (tools.length && isAboutToolSchema(errorText)) {
    return permanent(`The model provider refused a tool's schema${because}.`, schemaFix(tools));
  }
  if (status === undefined || status >= 500 || [408, 409, 425].includes(status) || WORDINGS.badCall.test(errorText)) {
    const cause = status === 529 || WORDINGS.overload.test(errorText) ? "throttle" : undefined;
    return { kind: "passing", cause, message: `The model provider failed${because}.`, retryAfterMs };
  }
  if (status === 403) {
    const fix = `Check what the ${signsIn(endpoint) ? "credentials" : "API key"} may use.`;
    return permanent(`The model provider denied access to ${id}${because}.`, fix);
  }
  if (status === 404 || status === 405 || status < 400) {
    const fix = `${provider === "ollama" ? `Run "ollama pull ${id}", or check` : "Check"} model and baseUrl under models.${name}.`;
    return permanent(`The model ${id} was not found at that address${because}.`, fix);
  }
  const fix = `Check the settings under models.${name}. If other threads work, send /reset in this one.`;
  return permanent(`The model provider refused the request${because}.`, fix);
}
