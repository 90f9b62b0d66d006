import { z } from "zod";
import { optional, parseJson } from "./json.ts";
import { HttpError } from "./transport.ts";

/** What the provider said was wrong. Nothing in it is taken from the conversation. */
export interface ApiError {
  status?: number;
  /** Its error codes, and the field that it blames. */
  codes: string;
  message: string;
  retryAfterMs?: number;
}

const Code = optional(z.union([z.string(), z.number()]));
/** How FastAPI servers, Mistral's among them, list the fields that they refuse. */
const FieldErrors = z
  .array(z.object({ loc: z.array(z.unknown()), msg: z.string() }))
  .transform((errors) => errors.map(({ loc, msg }) => `${loc.join(".")}: ${msg}`).join("; "));
const ErrorText = optional(
  z.union([z.string(), FieldErrors, z.object({ detail: FieldErrors }).transform(({ detail }) => detail)]),
);
const ErrorFields = z.object({
  message: ErrorText,
  Message: ErrorText,
  detail: ErrorText,
  code: Code,
  type: Code,
  param: Code,
  status: Code,
  statusCode: Code,
  /** OpenRouter relays the provider's own error here. */
  metadata: optional(z.object({ raw: z.unknown() })),
  details: optional(
    z.union([
      z.object({ error_code: Code }).transform(({ error_code }) => [{ reason: error_code, retryDelay: undefined }]),
      z.array(z.object({ reason: Code, retryDelay: optional(z.string()) })),
    ]),
  ),
});
const PlainText = z.string().transform((message) => ErrorFields.parse({ message }));
const Wrapped = z.object({ error: z.union([ErrorFields, PlainText]) }).transform(({ error }) => error);
const Failed = z.object({ response: Wrapped }).transform(({ response }) => response);
const ErrorBody = z.union([Wrapped, Failed, z.tuple([Wrapped]).transform(([first]) => first), ErrorFields, PlainText]);

const STATUS_OF_CODE = new Map<unknown, number>([
  ["invalid_request_error", 400],
  ["authentication_error", 401],
  ["permission_error", 403],
  ["rate_limit_error", 429],
  ["rate_limit_exceeded", 429],
  ["too_many_requests", 429],
]);
const UNIT_MS: Record<string, number> = { ms: 1, mil: 1, s: 1000, sec: 1000, m: 60_000, min: 60_000, h: 3_600_000 };

/** An error's body as JSON or plain text. A page of HTML, or JSON that was cut short, is dropped. */
const bodyIn = (text: string): unknown => parseJson(text) ?? (/^\s*[<{[]/.test(text) ? undefined : text);

function retryAfterOf({ "retry-after": after, "retry-after-ms": afterMs }: HttpError["headers"]): number | undefined {
  const wait = [Number(afterMs), Number(after) * 1000, Date.parse(after ?? "") - Date.now()].find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, Math.round(wait));
}

/** Reads "try again in 1m2.5s" and "retry after 20 seconds". */
function waitIn(message: string): number | undefined {
  const [, span = ""] = /(?:try again|retry) (?:in|after) ((?:[\d.]+ ?[a-z]+ ?){1,3})/i.exec(message) ?? [];
  const parts = [...span.matchAll(/([\d.]+) ?(ms|mil|sec|min|s|m|h)/g)];
  return (
    Math.round(parts.reduce((sum, [, count, unit = ""]) => sum + Number(count) * (UNIT_MS[unit] ?? 0), 0)) || undefined
  );
}

function apiErrorIn(body: unknown, httpError?: HttpError): ApiError {
  const {
    code,
    type,
    param,
    status,
    statusCode,
    metadata,
    details = [],
    ...texts
  } = ErrorBody.safeParse(body).data ?? {};
  const raw = metadata?.raw;
  const relayed = raw ? apiErrorIn(typeof raw === "string" ? bodyIn(raw) : raw) : undefined;
  const message = relayed?.message || (texts.message ?? texts.Message ?? texts.detail ?? "");
  const delay = Number.parseFloat(details.find((one) => one.retryDelay)?.retryDelay ?? "") * 1000;
  const stated = [statusCode, code].map(Number).find((number) => number >= 400 && number < 600);
  return {
    status: httpError?.status ?? stated ?? STATUS_OF_CODE.get(code) ?? STATUS_OF_CODE.get(type),
    codes: [code, type, param, status, ...details.map((one) => one.reason), relayed?.codes].join(" "),
    message,
    retryAfterMs: (httpError && retryAfterOf(httpError.headers)) ?? (delay || relayed?.retryAfterMs || waitIn(message)),
  };
}

/** Undefined for a fault of the network or of parsing, whose text may quote the model's own words. */
export function apiErrorOf(error: unknown): ApiError | undefined {
  if (error instanceof HttpError) return apiErrorIn(bodyIn(error.body), error);
  if (!(error instanceof Error)) return apiErrorIn(error);
  // The SDKs raise an error event that follows HTTP 200 in this shape.
  if ("statusCode" in error && Number(error.statusCode) >= 400) {
    const body = apiErrorIn("responseBody" in error ? bodyIn(String(error.responseBody)) : undefined);
    const retryAfterMs = body.retryAfterMs ?? waitIn(error.message);
    return { codes: body.codes, message: error.message, status: Number(error.statusCode), retryAfterMs };
  }
  return undefined;
}
