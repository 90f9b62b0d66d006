import { readFileSync } from "node:fs";
import type { Agent } from "node:http";
import type { SpanExporter } from "@opentelemetry/sdk-trace-base";
import type { Logger } from "pino";
import { IDLE_MS, proxyAgent, proxyFor } from "../base/proxy.ts";

const variable = (name: string): string | undefined =>
  process.env[`OTEL_EXPORTER_OTLP_TRACES_${name}`]?.trim() || process.env[`OTEL_EXPORTER_OTLP_${name}`]?.trim();

function fileIn(name: string): Buffer | undefined {
  const path = variable(name);
  return path ? readFileSync(path) : undefined;
}

/** Undefined where the collector is reached directly. */
async function agentToCollector(): Promise<Agent | undefined> {
  const endpoint = variable("ENDPOINT") ?? "";
  const proxy = URL.canParse(endpoint) && proxyFor(endpoint);
  if (!proxy) return undefined;
  if (new URL(endpoint).protocol === "http:") return proxyAgent(endpoint);
  // The exporter gives its certificates only to an agent that it makes itself, and the shared one must not have them.
  const agent = new (await import("https-proxy-agent")).HttpsProxyAgent(proxy, { keepAlive: true });
  Object.assign(agent.options, {
    timeout: IDLE_MS,
    ca: fileIn("CERTIFICATE"),
    cert: fileIn("CLIENT_CERTIFICATE"),
    key: fileIn("CLIENT_KEY"),
  });
  return agent;
}

/** An OTLP exporter, set up by its own variables, that logs once when the collector stops taking spans. */
export async function createExporter(protocol: "http/protobuf" | "http/json", log: Logger): Promise<SpanExporter> {
  const { OTLPTraceExporter } = await (protocol === "http/json"
    ? import("@opentelemetry/exporter-trace-otlp-http")
    : import("@opentelemetry/exporter-trace-otlp-proto"));
  const agent = await agentToCollector();
  const exporter = new OTLPTraceExporter({ httpAgentOptions: agent && (() => agent) });
  let failing = false;
  return {
    export: (spans, done) =>
      exporter.export(spans, (result) => {
        if (result.error && !failing) log.warn({ problem: result.error.message }, "spans could not be exported");
        failing = result.error !== undefined;
        done(result);
      }),
    shutdown: () => exporter.shutdown(),
  };
}
