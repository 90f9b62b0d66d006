import { z } from "zod";
import { messageOf, SetupError } from "../../base/errors.ts";
import { proxyFor } from "../../base/proxy.ts";
import { oneLine } from "../../base/text.ts";
import type { ModelFailure } from "./model.ts";
import { keyVariableOf } from "./settings.ts";
import { Refusal } from "./transport.ts";

/** One entry of `models:`, with its defaults filled in. */
export interface Endpoint {
  name: string;
  provider: string;
  id: string;
  baseUrl: string;
  apiKey?: string;
}

/** What the provider said was wrong. Nothing in it is taken from the conversation. */
export interface Complaint {
  status?: number;
  /** Its error codes and its message. */
  codes: string;
  message: string;
  retryAfterMs?: number;
}

const optional = <T>(schema: z.ZodType<T>) => schema.optional().catch(undefined);
const Code = optional(z.union([z.string(), z.number()]));
const Fault = z.object({
  message: optional(z.string()),
  detail: optional(z.string()),
  code: Code,
  type: Code,
  status: Code,
  statusCode: Code,
  details: optional(
    z.union([
      z.object({ error_code: Code }).transform(({ error_code }) => [{ reason: error_code, retryDelay: undefined }]),
      z.array(z.object({ reason: Code, retryDelay: optional(z.string()) })),
    ]),
  ),
});
const Sentence = z.string().transform((message) => Fault.parse({ message }));
const Wrapped = z.object({ error: z.union([Fault, Sentence]) }).transform(({ error }) => error);
const ErrorBody = z.union([Wrapped, z.tuple([Wrapped]).transform(([first]) => first), Fault, Sentence]);

const STATUS_OF_TYPE = new Map<unknown, number>([
  ["authentication_error", 401],
  ["permission_error", 403],
  ["rate_limit_error", 429],
]);

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return /^\s*[<{[]/.test(text) ? undefined : text;
  }
}

function retryAfterOf({ "retry-after": after, "retry-after-ms": afterMs }: Refusal["headers"]): number | undefined {
  const wait = [Number(afterMs), Number(after) * 1000, Date.parse(after ?? "") - Date.now()].find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, Math.round(wait));
}

function complaintIn(body: unknown, refusal?: Refusal): Complaint {
  const { message, detail, code, type, status, statusCode, details = [] } = ErrorBody.safeParse(body).data ?? {};
  const delay = Number.parseFloat(details.find((one) => one.retryDelay)?.retryDelay ?? "") * 1000;
  const stated = [statusCode, code].map(Number).find((number) => number >= 400 && number < 600);
  return {
    status: refusal?.status ?? stated ?? STATUS_OF_TYPE.get(type),
    codes: [code, type, status, ...details.map((one) => one.reason)].join(" "),
    message: message ?? detail ?? "",
    retryAfterMs: (refusal && retryAfterOf(refusal.headers)) ?? (delay || undefined),
  };
}

/** Undefined for a fault of the network or of parsing, whose text may quote the model's own words. */
export function complaintOf(error: unknown): Complaint | undefined {
  if (error instanceof Refusal) return complaintIn(parseJson(error.body), error);
  if (!(error instanceof Error)) return complaintIn(error);
  // The SDKs raise an error event that follows HTTP 200 in this shape.
  if ("statusCode" in error && Number(error.statusCode) >= 400) {
    const body = "responseBody" in error ? complaintIn(parseJson(String(error.responseBody))) : undefined;
    return { codes: "", ...body, message: error.message, status: Number(error.statusCode) };
  }
  return undefined;
}

const OVERFLOW =
  /context[_ ](length|window|size)[_ ]exceeded|exceeds? (the )?(model's )?(available |maximum )?context|(prompt|input) (is )?too long|input token count.*exceeds|maximum (context|prompt) length|range of input length|exceeded model token limit|context window exceeds|longer than the (model|maximum)|request_too_large/i;
const NO_CREDIT =
  /insufficient[_ ](quota|balance|credits)|spend_limit|credit balance|arrearage|billing_(error|hard_limit)|specified api usage limits/i;
const BAD_KEY = /api_key_invalid|invalid_api_key/i;

function networkCode(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  return "code" in error && typeof error.code === "string" ? error.code : networkCode(error.cause);
}

function networkFailure(error: unknown, { name, baseUrl }: Endpoint): ModelFailure {
  if (error instanceof SetupError) return { kind: "permanent", message: `${error.problem} ${error.fix}` };
  const code = networkCode(error) ?? "";
  const { host } = new URL(baseUrl);
  if (/CERT|SELF_SIGNED|UNABLE_TO_VERIFY|EPROTO|ERR_SSL/.test(code)) {
    const fix = `Check models.${name}.baseUrl; for a private certificate authority, set NODE_EXTRA_CA_CERTS.`;
    return { kind: "permanent", message: `No secure connection to ${host} could be made (${code}). ${fix}` };
  }
  if (code === "ERR_INVALID_CHAR" || (error instanceof TypeError && /header|ByteString/i.test(messageOf(error)))) {
    return { kind: "permanent", message: `The key holds a character that no key has. Correct models.${name}.apiKey.` };
  }
  if (/ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UNREACH/.test(code)) {
    const proxy = proxyFor(baseUrl);
    if (proxy) {
      const problem = `The proxy at ${new URL(proxy).host} cannot be reached (${code}).`;
      return { kind: "passing", message: `${problem} Check HTTPS_PROXY, HTTP_PROXY and NO_PROXY.` };
    }
    const fix = `Check that it is running, and models.${name}.baseUrl.`;
    return { kind: "passing", message: `The model server at ${host} cannot be reached (${code}). ${fix}` };
  }
  return { kind: "passing", message: `The answer from ${host} broke off${code ? ` (${code})` : ""}.` };
}

export function failureOf(error: unknown, endpoint: Endpoint): ModelFailure {
  const complaint = complaintOf(error);
  if (!complaint) return networkFailure(error, endpoint);
  const { name, provider, id, apiKey } = endpoint;
  const { status, codes, message, retryAfterMs } = complaint;
  const words = `${codes} ${message}`;
  const said = oneLine(apiKey ? message.replaceAll(apiKey, "[key]") : message, 300);
  const detail = [status && `HTTP ${status}`, said].filter(Boolean).join(": ");
  const because = detail ? ` (${detail})` : "";
  const permanent = (problem: string, fix: string): ModelFailure => ({
    kind: "permanent",
    message: `${problem} ${fix}`,
  });

  // A provider's own words about a key often quote part of it, so they are left out.
  if (status === 401 || BAD_KEY.test(codes)) {
    const where = [`models.${name}.apiKey`, keyVariableOf(provider)].filter(Boolean).join(" or ");
    return permanent(`The model provider refused the API key (HTTP ${status ?? 401}).`, `Set a valid one in ${where}.`);
  }
  if (status === 407) return permanent("The proxy wants a login (HTTP 407).", "Set it in HTTPS_PROXY or HTTP_PROXY.");
  if (status === 402 || NO_CREDIT.test(words)) {
    return permanent(`The account at the model provider is out of credit${because}.`, "Add credit or raise its limit.");
  }
  if (status === 413 || (status !== 429 && OVERFLOW.test(words))) {
    return { kind: "overflow", message: `The conversation is too long for ${id}.` };
  }
  if (status === undefined || status >= 500 || [408, 409, 425, 429].includes(status)) {
    const problem = status === 429 ? "The model provider is limiting requests" : "The model provider failed";
    return { kind: "passing", message: `${problem}${because}.`, retryAfterMs };
  }
  if (status === 403) {
    return permanent(`The model provider denied access to ${id}${because}.`, "Check what the API key may use.");
  }
  if (status === 404 || status === 405 || status < 400) {
    const fix = `${provider === "ollama" ? `Run "ollama pull ${id}", or check` : "Check"} model and baseUrl under models.${name}.`;
    return permanent(`The model ${id} was not found at that address${because}.`, fix);
  }
  return permanent(`The model provider refused the request${because}.`, `Check the settings under models.${name}.`);
}
