import { z } from "zod";
import { digest } from "../base/ids.ts";
import { oneLine, plural } from "../base/text.ts";

const Labels = z.record(z.string(), z.unknown()).catch({});

const Member = z.looseObject({ labels: Labels, annotations: Labels });
type Member = z.infer<typeof Member>;

/** Grafana sends this too. Any other sender can use `groupKey` and `status` alone. */
const Alertmanager = z.object({
  groupKey: z.string().min(1),
  status: z.string().optional(),
  groupLabels: Labels,
  commonLabels: Labels,
  commonAnnotations: Labels,
  alerts: z.array(Member).catch([]),
});

const Titled = z
  .object({ title: z.unknown(), summary: z.unknown(), message: z.unknown(), text: z.unknown() })
  .partial();

/** One alert of a group. */
export interface Alert {
  /** The same for as long as it fires, and another if it starts again. */
  key: string;
  name: string;
  /** NaN if the sender gives none. */
  startsAt: number;
  /** As it was sent. */
  data: unknown;
}

/** What one request to a webhook says. */
export interface Delivery {
  /** The same for all deliveries about one group, or else for repeats of one payload. */
  identity: string;
  /** Changes when a repeat differs, such as by one more host. */
  content: string;
  grouped: boolean;
  resolved: boolean;
  summary: string;
  firing: Alert[];
  ended: Alert[];
  payload: string;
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

function alertOf(member: Member, groupName: string | undefined): Alert {
  const { labels, annotations } = member;
  const written = String(member.startsAt ?? "");
  const startsAt = Date.parse(written);
  const name = firstText(labels.alertname, groupName, annotations.summary) ?? "an alert";
  const where = firstText(labels.instance, labels.host, labels.pod);
  return {
    key: digest(`${firstText(member.fingerprint) ?? canonical(labels)} ${startsAt || written}`),
    name: oneLine(where ? `${name} on ${where}` : name, 80),
    startsAt,
    data: member,
  };
}

/** Reads Alertmanager's payload, or any other JSON. Throws if it is not JSON. */
export function deliveryOf(payload: string): Delivery {
  const json: unknown = JSON.parse(payload);
  const group = Alertmanager.safeParse(json).data;
  const { title, summary, message, text } = Titled.safeParse(json).data ?? {};
  const said = firstText(title, summary, message, text) ?? "";
  const plain = { payload, grouped: false, resolved: false, summary: oneLine(said, 200), firing: [], ended: [] };
  if (!group) {
    // Parsing rounds long numbers, and two alerts may differ only in the last digit of an id.
    const identity = digest(canonical(json) + (payload.match(/\d{16,}/g) ?? []).sort().join());
    return { ...plain, identity, content: identity };
  }
  const { groupKey, status, groupLabels, commonLabels, commonAnnotations, alerts } = group;
  const active = alerts.filter((alert) => alert.status !== "resolved");
  const first = active[0] ?? alerts[0];
  const groupName = firstText(commonLabels.alertname, groupLabels.alertname);
  const name = firstText(groupName, first?.labels.alertname);
  const about = firstText(commonAnnotations.summary, first?.annotations.summary, first?.annotations.description);
  const headline = firstText(title, [name, about].filter(Boolean).join(": ")) ?? said;
  const count = active.length && alerts.length > 1 ? ` (${plural(active.length, "alert")})` : "";
  const firing = active.map((alert) => alertOf(alert, groupName));
  const keys = firing.map(({ key }) => key).sort();
  return {
    payload,
    identity: digest(groupKey),
    content: digest(alerts.length ? keys.join() : said),
    grouped: true,
    resolved: status === "resolved",
    summary: oneLine(headline, 200) + count,
    firing,
    ended: alerts.filter((alert) => alert.status === "resolved").map((alert) => alertOf(alert, groupName)),
  };
}
