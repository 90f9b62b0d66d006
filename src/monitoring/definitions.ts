const SHORT = [0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600];
const LONG = [1, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 14_400, 86_400];

export interface MetricDefinition {
  help: string;
  labels: string[];
  /** Makes it a histogram rather than a counter. */
  buckets?: number[];
}

/** What is counted as it happens. No label is an id of a person, a channel or a thread. */
export const METRICS = {
  runs_total: { help: "Runs that ended.", labels: ["outcome"] },
  first_text_seconds: {
    help: "From storing a request until its first text reaches the gateway.",
    labels: [],
    buckets: SHORT,
  },
  approval_wait_seconds: { help: "How long a card waited for approvers.", labels: ["result"], buckets: LONG },
  tool_calls_total: { help: "Tool calls, those that never ran included.", labels: ["outcome"] },
  tool_duration_seconds: { help: "How long tools ran.", labels: ["tool"], buckets: SHORT },
  model_duration_seconds: { help: "How long model calls took.", labels: ["model", "outcome"], buckets: SHORT },
  tokens_total: { help: "Tokens charged; the kinds do not overlap.", labels: ["model", "kind"] },
  cost_dollars_total: { help: "US dollars charged for priced, real models.", labels: ["model"] },
  feedback_total: { help: "Ratings that people gave to answers.", labels: ["rating"] },
  feedback_withdrawn_total: { help: "Ratings that were taken back or changed.", labels: ["rating"] },
  rate_limited_total: { help: "Calls that a platform or a model provider answered with 429.", labels: ["source"] },
} satisfies Record<string, MetricDefinition>;

/** What is read at each scrape. */
export const GAUGES = {
  queue_depth: { help: "Wakes that are due or being handled, across the cluster.", labels: ["queue"] },
  pacer_backlog: { help: "Calls that wait for a platform's rate limit.", labels: ["platform"] },
  platform_connected: { help: "1 while the platform's connection works.", labels: ["platform"] },
  open_cards: { help: "Cards that wait for somebody, across the cluster.", labels: ["kind"] },
  oldest_open_card_seconds: { help: "How long the oldest open card has waited; 0 if there is none.", labels: ["kind"] },
  config_not_applied: { help: "1 while the saved config is not all in force.", labels: ["reason"] },
  gateway_active: { help: "1 in the process that holds the chat connections.", labels: [] },
} satisfies Record<string, MetricDefinition>;

/** A metric's name, its value, then its labels' values in their order. */
export type Sample = [name: keyof typeof METRICS, value: number, ...labels: string[]];
export type Reading = [name: keyof typeof GAUGES, value: number, ...labels: string[]];
