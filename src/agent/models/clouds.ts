import type { LanguageModelV3 } from "@ai-sdk/provider";
import { SetupError } from "../../base/errors.ts";
import { installed as installedFor } from "../../base/optional-package.ts";
import { proxyAgent } from "../../base/proxy.ts";
import type { Endpoint } from "./endpoint.ts";

// Each cloud's packages are optional peers, since together they weigh more than 80 MB.

const installed = <T>(loading: Promise<T>, range: string) => installedFor(loading, range, "A model");

/** Gives a token from Microsoft Entra, and renews it when it is due. */
export async function entraTokens({ credentials = {} }: Endpoint): Promise<() => Promise<string>> {
  const identity = await installed(import("@azure/identity"), "@azure/identity@4");
  const { tenantId, clientId, clientSecret } = credentials;
  const credential =
    tenantId && clientId && clientSecret
      ? new identity.ClientSecretCredential(tenantId, clientId, clientSecret)
      : new identity.DefaultAzureCredential({ tenantId, managedIdentityClientId: clientId });
  return identity.getBearerTokenProvider(credential, "https://cognitiveservices.azure.com/.default");
}

export async function azure(endpoint: Endpoint, send: typeof fetch): Promise<LanguageModelV3> {
  const { createAzure } = await installed(import("@ai-sdk/azure"), "@ai-sdk/azure@3");
  const { id, baseUrl, apiKey } = endpoint;
  const tokenProvider = apiKey ? undefined : await entraTokens(endpoint);
  return createAzure({ baseURL: baseUrl, apiKey, tokenProvider, fetch: send }).responses(id);
}

async function awsCredentials({ name, region, credentials = {} }: Endpoint) {
  if (!region) throw new SetupError(`models.${name} has no region.`, `Set models.${name}.region, or AWS_REGION.`);
  const { accessKeyId, secretAccessKey, sessionToken, profile } = credentials;
  if (accessKeyId && secretAccessKey) return async () => ({ accessKeyId, secretAccessKey, sessionToken });
  const { defaultProvider } = await installed(
    import("@aws-sdk/credential-provider-node"),
    "@aws-sdk/credential-provider-node@3",
  );
  // Unlike Azure's and Google's libraries, this one reads no proxy variable.
  const httpsAgent = await proxyAgent(`https://sts.${region}.amazonaws.com`);
  return defaultProvider({ profile, ...(httpsAgent && { clientConfig: { requestHandler: { httpsAgent } } }) });
}

export async function bedrock(endpoint: Endpoint, send: typeof fetch): Promise<LanguageModelV3> {
  // An empty key keeps the SDK from looking for one in the environment.
  const { id, wire, baseUrl, region, apiKey = "" } = endpoint;
  const range = "@ai-sdk/amazon-bedrock@4";
  const create =
    wire === "anthropic"
      ? (await installed(import("@ai-sdk/amazon-bedrock/anthropic"), range)).createBedrockAnthropic
      : (await installed(import("@ai-sdk/amazon-bedrock"), range)).createAmazonBedrock;
  const credentialProvider = apiKey ? undefined : await awsCredentials(endpoint);
  return create({ baseURL: baseUrl, region, apiKey, credentialProvider, fetch: send })(id);
}

export async function vertex(endpoint: Endpoint, send: typeof fetch): Promise<LanguageModelV3> {
  const { id, wire, baseUrl, region = "global", project = "none", apiKey = "", credentials } = endpoint;
  const range = "@ai-sdk/google-vertex@4";
  const googleAuthOptions = { keyFile: credentials?.keyFile, projectId: project };
  const settings = { baseURL: baseUrl, location: region, project, googleAuthOptions, fetch: send };
  if (wire !== "anthropic") {
    return (await installed(import("@ai-sdk/google-vertex"), range)).createVertex({ ...settings, apiKey })(id);
  }
  const { createVertexAnthropic } = await installed(import("@ai-sdk/google-vertex/anthropic"), range);
  // Claude on Vertex takes no API key, so a key is sent as an access token.
  return createVertexAnthropic({ ...settings, generateAuthToken: apiKey ? async () => apiKey : undefined })(id);
}
