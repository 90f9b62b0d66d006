import type {
  Activity,
  CallAnswer,
  CallOffer,
  CallReply,
  CallRequest,
  Clicked,
  Rated,
  Reply,
  Said,
  Stopped,
} from "../protocol.ts";

const TIMEOUT_MS = 60_000;

/** `randomUUID` is missing on plain HTTP away from loopback. */
export const newId = (): string => crypto.getRandomValues(new Uint32Array(4)).join("-");

export const UNREACHABLE = "The bot did not answer. Check that it is running, then try again.";

async function post<T = Reply>(path: string, body: BodyInit, signal?: AbortSignal): Promise<T> {
  const response = await fetch(`/api/${path}`, { method: "POST", body, signal }).catch(() => {
    throw new Error(UNREACHABLE);
  });
  const reply: (T & { error?: string }) | undefined = await response.json().catch(() => undefined);
  if (response.ok && reply) return reply;
  throw new Error(reply?.error ?? `The bot's answer could not be read (status ${response.status}). Try again.`);
}

export function say(said: Said, files: File[] = []): Promise<Reply> {
  const form = new FormData();
  form.set("message", JSON.stringify(said));
  for (const file of files) form.append("file", file);
  return post("messages", form, AbortSignal.timeout(files.length ? 10 * TIMEOUT_MS : TIMEOUT_MS));
}

/** Undefined while the bot is out of reach. */
export const readActivity = (): Promise<Activity | undefined> =>
  fetch("/api/activity", { signal: AbortSignal.timeout(TIMEOUT_MS) })
    .then((response) => (response.ok ? response.json() : undefined))
    .catch(() => undefined);

export const click = (clicked: Clicked) => post("clicks", JSON.stringify(clicked), AbortSignal.timeout(TIMEOUT_MS));
export const rate = (rated: Rated) => post("ratings", JSON.stringify(rated), AbortSignal.timeout(TIMEOUT_MS));
export const stop = (stopped: Stopped) => post("stops", JSON.stringify(stopped), AbortSignal.timeout(TIMEOUT_MS));
export const offerCall = (request: CallRequest) =>
  post<CallOffer>("call-offers", JSON.stringify(request), AbortSignal.timeout(TIMEOUT_MS));
export const answerCall = (answer: CallAnswer) =>
  post<CallReply>("calls", JSON.stringify(answer), AbortSignal.timeout(TIMEOUT_MS));
