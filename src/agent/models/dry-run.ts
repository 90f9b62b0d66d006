import type { JSONObject, JSONValue } from "@ai-sdk/provider";
import { SetupError } from "../../base/errors.ts";
import type { Endpoint } from "./endpoint.ts";
import { isObject } from "./json.ts";
import { optionsFor, sdkOf } from "./sdks.ts";

const MARK = "no-option-takes-this";

/**
 * Makes a call that goes nowhere, and gives the body that the SDK would have sent. Node and the SDKs load much on
 * first use, so this also makes the first real call quicker.
 */
export async function dryRun(endpoint: Endpoint, options: JSONObject): Promise<string> {
  let body = "";
  const nowhere: typeof fetch = async (_, init) => {
    body = String(init?.body);
    return new Response(endpoint.provider === "bedrock" ? "" : 'data: {"type":"ping","choices":[]}\n\n');
  };
  // With a key, no cloud's library looks for credentials.
  const sdk = await sdkOf({ ...endpoint, apiKey: "none", headers: {} }, nowhere, new Set());
  try {
    const { stream } = await sdk.doStream({
      prompt: [{ role: "user", content: [{ type: "text", text: "." }] }],
      maxOutputTokens: 4096,
      providerOptions: optionsFor(endpoint, options),
    });
    await stream.pipeTo(new WritableStream());
  } catch (error) {
    if (error instanceof Error && error.name === "AI_InvalidArgumentError") {
      throw new SetupError(
        `models.${endpoint.name}.providerOptions has a value that ${endpoint.provider} does not take.`,
        "Check it against the options of the AI SDK's provider.",
        { cause: error },
      );
    }
  }
  return body;
}

/** For each option, its path and a copy of the options in which its value is one that no option takes. */
function* withOneWrongValue(options: JSONObject): Generator<[string, JSONObject]> {
  for (const [key, value] of Object.entries(options)) {
    const replaced = (other: JSONValue) => ({ ...options, [key]: other });
    yield [key, replaced([[MARK]])];
    if (isObject(value))
      for (const [path, inner] of withOneWrongValue(value)) yield [`${key}.${path}`, replaced(inner)];
  }
}

/** The SDKs silently drop an unknown option. So an option is unknown if a wrong value for it is neither refused nor sent. */
export async function unknownOptions(endpoint: Endpoint, options: JSONObject): Promise<string[]> {
  const unknown: string[] = [];
  for (const [path, wrong] of withOneWrongValue(options)) {
    if (unknown.some((above) => path.startsWith(`${above}.`))) continue;
    const body = await dryRun(endpoint, wrong).catch(() => MARK);
    if (!body.includes(MARK)) unknown.push(path);
  }
  return unknown;
}
