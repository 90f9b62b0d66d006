import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import { GAUGES, METRICS, type MetricDefinition, type Reading, type Sample } from "./definitions.ts";

const PREFIX = "threadhand_";
/** An MCP server may keep renaming its tools. Past this many series, a metric's new ones are counted as "other". */
const MOST_SERIES = 300;

/** Holds the metrics in prom-client. */
export function createRegistry() {
  const registry = new Registry();
  collectDefaultMetrics({ register: registry, prefix: PREFIX, eventLoopMonitoringPrecision: 100 });
  // These gauges are named like counters, which Prometheus's linter refuses. Each is the sum of a gauge that stays.
  for (const kind of ["handles", "requests", "resources"])
    registry.removeSingleMetric(`${PREFIX}nodejs_active_${kind}_total`);
  const describe = (name: string, { help, labels }: MetricDefinition) => ({
    name: PREFIX + name,
    help,
    labelNames: labels,
    registers: [registry],
  });
  const metrics = new Map(
    Object.entries<MetricDefinition>(METRICS).map(([name, definition]) => {
      const { buckets } = definition;
      const options = describe(name, definition);
      const metric = buckets ? new Histogram({ ...options, buckets }) : new Counter(options);
      return [name, { metric, series: new Set<string>() }];
    }),
  );
  const gauges = new Map(Object.entries(GAUGES).map(([name, gauge]) => [name, new Gauge(describe(name, gauge))]));

  return {
    add([name, value, ...given]: Sample): void {
      const known = metrics.get(name);
      if (!known) return;
      const { metric, series } = known;
      if (series.size < MOST_SERIES) series.add(given.join());
      const labels = series.has(given.join()) ? given : given.map(() => "other");
      if (metric instanceof Histogram) metric.labels(...labels).observe(value);
      else metric.labels(...labels).inc(value);
    },
    respond(readings: Reading[]): Promise<Response> {
      for (const gauge of gauges.values()) gauge.reset();
      for (const [name, value, ...labels] of readings)
        gauges
          .get(name)
          ?.labels(...labels)
          .set(value);
      return registry
        .metrics()
        .then((text) => new Response(text, { headers: { "content-type": registry.contentType } }));
    },
  };
}
