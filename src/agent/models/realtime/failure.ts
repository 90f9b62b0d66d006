import { SetupError } from "../../../base/errors.ts";
import { type ApiError, apiErrorOf } from "../api-error.ts";
import type { Endpoint } from "../endpoint.ts";
import { failureOf, networkFailure } from "../failure.ts";
import type { ModelFailure } from "../model.ts";
import { RealtimeError } from "./realtime.ts";
import { ClosedError } from "./socket.ts";

/** Gemini refuses by closing the socket, with 1007 for a bad request and 1008 for a model that it does not serve. */
function refusalIn({ status, message }: ClosedError): ApiError | undefined {
  if (/api.?key/i.test(message)) return { status: 401, codes: "", message };
  const asHttp = { 1007: 400, 1008: /not found/i.test(message) ? 404 : 403 }[status];
  return asHttp || message ? { status: asHttp, codes: "", message } : undefined;
}

function failureFrom(error: unknown, endpoint: Endpoint): ModelFailure {
  if (error instanceof SetupError) return { kind: "permanent", message: error.message };
  const refusal = error instanceof ClosedError ? refusalIn(error) : apiErrorOf(error);
  if (refusal) return failureOf(refusal, endpoint, []);
  if (!(error instanceof ClosedError)) return networkFailure(error, endpoint);
  return { kind: "passing", message: `The connection to ${new URL(endpoint.baseUrl).host} was lost.` };
}

/** Once a connection has been set up, only the key and the account can be so wrong that a new one would fail too. */
export function realtimeErrorOf(error: unknown, endpoint: Endpoint, wasReady: boolean): RealtimeError {
  if (error instanceof RealtimeError) return error;
  const { kind, cause, message } = failureFrom(error, endpoint);
  const isPermanent = kind === "permanent" && (!wasReady || cause === "credit" || /refused the API key/.test(message));
  // A provider may quote the address, in which Gemini's key is percent-encoded. Advice on /reset is for text threads.
  const plain = message.replace(/([?&]key=)[^&\s)]+/g, "$1[key]").replace(/ If [^.]*\/reset[^.]*\.$/, "");
  return new RealtimeError(plain, isPermanent);
}
