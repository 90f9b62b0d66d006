import { parseKeepingNumbers } from "../base/json.ts";

/** Such as `{{body.release.tag}}` or `{{body.alerts.0.labels.host}}`. */
const FIELD = /\{\{\s*body((?:\.[^\s.{}]+)+)\s*\}\}/g;

export const usesBody = (template: string): boolean => template.search(FIELD) >= 0;

function fieldAt(body: unknown, path: string): string | undefined {
  let value = body;
  for (const key of path.split(".").slice(1))
    value =
      typeof value === "object" && value !== null && Object.hasOwn(value, key) ? Reflect.get(value, key) : undefined;
  return typeof value === "string" || typeof value === "boolean" ? String(value) : undefined;
}

/** A trigger's inputs with the fields of a webhook's JSON filled in. One whose field is missing, a list or an object is left out. */
export function inputsFrom(templates: Record<string, string> = {}, json: string): Record<string, string> {
  if (!Object.values(templates).some(usesBody)) return templates;
  const body = parseKeepingNumbers(json);
  const filled = Object.entries(templates).flatMap(([name, template]) => {
    const isWhole = Array.from(template.matchAll(FIELD)).every(([, path = ""]) => fieldAt(body, path) !== undefined);
    return isWhole ? [[name, template.replace(FIELD, (_, path: string) => fieldAt(body, path) ?? "")]] : [];
  });
  return Object.fromEntries(filled);
}
