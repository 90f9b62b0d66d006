import type { Logger } from "pino";
import { z } from "zod";
import type { Spans } from "./spans.ts";

const Protocol = z.enum(["http/protobuf", "http/json"]).default("http/protobuf");

/** Loads OpenTelemetry only if its standard variables ask for traces. */
export async function startTracing(log: Logger): Promise<Spans | undefined> {
  const variable = (name: string) => process.env[`OTEL_${name}`]?.trim().toLowerCase() || undefined;
  const exporters = variable("TRACES_EXPORTER")?.split(/\s*,\s*/);
  const endpoint = variable("EXPORTER_OTLP_TRACES_ENDPOINT") ?? variable("EXPORTER_OTLP_ENDPOINT");
  if (variable("SDK_DISABLED") === "true" || exporters?.includes("none") || !(exporters || endpoint)) return undefined;

  const protocol = Protocol.safeParse(variable("EXPORTER_OTLP_TRACES_PROTOCOL") ?? variable("EXPORTER_OTLP_PROTOCOL"));
  // These variables are often set for a whole fleet, so one that does not suit is no reason to refuse to start.
  if (!protocol.success || (exporters && !exporters.includes("otlp"))) {
    log.warn(
      "No traces are exported: only OTLP over HTTP is supported. Set OTEL_TRACES_EXPORTER=otlp and " +
        "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf, with the collector's HTTP port (usually 4318) as the endpoint.",
    );
    return undefined;
  }
  const [{ Spans }, { createExporter }] = await Promise.all([import("./spans.ts"), import("./exporter.ts")]);
  return new Spans(await createExporter(protocol.data, log));
}
