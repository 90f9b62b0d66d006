import { z } from "zod";
import { digest } from "../../base/ids.ts";
import { oneLine, plural } from "../../base/text.ts";

const Labels = z.record(z.string(), z.unknown()).catch({});

const Alertmanager = z.object({
  groupKey: z.string().min(1),
  status: z.string().optional(),
  commonLabels: Labels,
  commonAnnotations: Labels,
  alerts: z.array(z.object({ status: z.string().optional(), labels: Labels, annotations: Labels })).catch([]),
});

const Titled = z
  .object({ title: z.unknown(), summary: z.unknown(), message: z.unknown(), text: z.unknown() })
  .partial();

export interface Alert {
  /** The same for repeats of one alert. */
  identity: string;
  /** Changes when a repeat brings news, such as one more host. */
  content: string;
  resolved: boolean;
  summary: string;
}

const firstText = (...values: unknown[]) =>
  values.find((value): value is string => typeof value === "string" && value.trim() !== "");

/** Key order and spacing do not make another alert. */
const canonical = (json: unknown): string =>
  JSON.stringify(json, (_, value) =>
    value?.constructor === Object
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value,
  );

/** Reads Alertmanager's payload, or any other JSON. Throws if it is not JSON. */
export function alertOf(payload: string): Alert {
  const json: unknown = JSON.parse(payload);
  const group = Alertmanager.safeParse(json).data;
  if (!group) {
    const { title, summary, message, text } = Titled.safeParse(json).data ?? {};
    // Parsing rounds long numbers, and two alerts may differ only in the last digit of an id.
    const identity = digest(canonical(json) + (payload.match(/\d{16,}/g) ?? []).sort().join());
    return {
      identity,
      content: identity,
      resolved: false,
      summary: oneLine(firstText(title, summary, message, text) ?? "", 200),
    };
  }
  const { groupKey, status, commonLabels, commonAnnotations, alerts } = group;
  const firing = alerts.filter((alert) => alert.status !== "resolved");
  const first = firing[0] ?? alerts[0];
  const name = firstText(commonLabels.alertname, first?.labels.alertname);
  const about = firstText(commonAnnotations.summary, first?.annotations.summary, first?.annotations.description);
  const count = firing.length && alerts.length > 1 ? ` (${plural(firing.length, "alert")})` : "";
  return {
    identity: digest(groupKey),
    content: digest(
      firing
        .map(({ labels }) => canonical(labels))
        .sort()
        .join(),
    ),
    resolved: status === "resolved",
    summary: oneLine([name, about].filter(Boolean).join(": "), 200) + count,
  };
}
