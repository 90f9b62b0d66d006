import { isObject } from "./json.ts";
import { CONSTRAINTS, type QuirkName } from "./quirks.ts";

export type Schema = Record<string, unknown>;

/** Gemini's SDK refuses the whole request over a schema not far above its limits. */
const LIMITS = { usual: { nodes: 20_000, chars: 1_000_000 }, gemini: { nodes: 1500, chars: 100_000 } };
const DEEPEST = 40;
const COMBINATORS = ["allOf", "anyOf", "oneOf"];
const NAMED_SCHEMAS = ["properties", "patternProperties", "$defs", "definitions"];
const SINGLE_SCHEMAS = ["items", "additionalProperties", "propertyNames", "not", "if", "then", "else"];
const NOT_AT_THE_ROOT = [...COMBINATORS, "not", "if", "then", "else", "enum", "const"];

export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const objectOf = (value: unknown): Schema => (isObject(value) ? value : {});
const branchesOf = (schema: Schema, key: string): Schema[] => listOf(schema[key]).map(objectOf);
const without = (schema: Schema, keys: string[]): Schema =>
  Object.fromEntries(Object.entries(schema).filter(([key]) => !keys.includes(key)));
const noted = ({ description }: Schema, note: string) => [description, note].filter(Boolean).join(" ");
const distinct = <T>(items: T[]): T[] => [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];

export const typeOf = (value: unknown): string =>
  value === null ? "null" : Array.isArray(value) ? "array" : typeof value;

/** What a reference within the schema points to. */
export function lookUp(root: Schema, reference: string): unknown {
  if (!/^#(\/|$)/.test(reference)) return undefined;
  const keys = reference.split("/").slice(1);
  return keys.reduce<unknown>((node, written) => {
    const decoded = new URLSearchParams(`k=${written.replace(/[+&]/g, encodeURIComponent)}`).get("k") ?? "";
    const key = decoded.replaceAll("~1", "/").replaceAll("~0", "~");
    return typeof node === "object" && node !== null && Object.hasOwn(node, key) ? (node as Schema)[key] : undefined;
  }, root);
}

/** One object with the properties of all its branches. It requires only what is required whichever branch is taken. */
function folded(schema: Schema): Schema {
  const [all = [], ...choices] = COMBINATORS.map((key) => branchesOf(schema, key).map(folded));
  const variants = new Map<string, unknown[]>();
  for (const { properties } of [schema, ...all, ...choices.flat()]) {
    for (const [name, property] of Object.entries(objectOf(properties))) {
      variants.set(name, [...(variants.get(name) ?? []), property]);
    }
  }
  const properties = [...variants].map(([name, found]) => {
    const anyOf = distinct(found);
    return [name, anyOf.length > 1 ? { anyOf } : found[0]];
  });
  const result: Schema = { ...without(schema, NOT_AT_THE_ROOT), properties: Object.fromEntries(properties) };
  const required = [schema, ...all].flatMap((branch) => listOf(branch.required));
  for (const branches of choices) {
    const [first = [], ...others] = branches.map((branch) => listOf(branch.required));
    required.push(...first.filter((name) => others.every((names) => names.includes(name))));
    const sets = distinct([first, ...others].map((names) => names.join(" and ")));
    if (sets.length > 1 && sets.every(Boolean)) result.description = noted(result, `Give ${sets.join(", or ")}.`);
  }
  return required.length ? { ...result, required: distinct(required) } : result;
}

/** Gemini takes one type for a node, lists of strings as `enum`, and `anyOf` as the only combinator. */
function forGemini(given: Schema): Schema {
  const merged = { ...Object.assign({}, ...branchesOf(given, "allOf")), ...given };
  const flat = merged.allOf && merged.properties ? folded(merged) : merged;
  const schema = without(flat, ["allOf", "oneOf", "const", "$defs", "definitions"]);
  if (flat.oneOf) schema.anyOf ??= flat.oneOf;
  if (schema.properties && schema.anyOf) return forGemini(folded(schema));
  if (!["date-time", "enum"].includes(String(schema.format))) delete schema.format;
  const values = "const" in flat ? [flat.const] : listOf(schema.enum);
  delete schema.enum;
  if (values.length && values.every((value) => typeof value === "string")) {
    return { ...without(schema, ["items", "properties", "required", "anyOf"]), type: "string", enum: values };
  }
  if (values.length) {
    schema.description = noted(schema, `One of: ${values.map((value) => JSON.stringify(value)).join(", ")}.`);
    schema.type ??= distinct(values.map(typeOf));
  }
  const types = [schema.type ?? []].flat().filter((type) => type !== "null");
  if (types.length > 1) {
    const { description, ...rest } = schema;
    return { description, anyOf: types.map((type) => forGemini({ ...without(rest, ["anyOf"]), type })) };
  }
  if (!schema.type && !schema.anyOf) schema.type = schema.properties ? "object" : schema.items ? "array" : "string";
  const type = types[0] ?? schema.type;
  if (type === "array") schema.items ??= { type: "string" };
  else delete schema.items;
  if (type !== "object") return without(schema, ["properties", "required"]);
  const required = listOf(schema.required).filter((name) => Object.hasOwn(objectOf(schema.properties), String(name)));
  return { ...without(schema, ["required"]), ...(required.length && { required }) };
}

/**
 * A tool's JSON Schema in the subset that providers accept. It may allow more than the original, since the tool checks
 * its own arguments. It throws, with the reason, if there is no such form.
 */
export function wireSchema(root: Schema, quirks: ReadonlySet<QuirkName>): Schema {
  const gemini = quirks.has("geminiSchemas");
  const limits = gemini ? LIMITS.gemini : LIMITS.usual;
  let nodes = 0;

  /** `followed` holds the references on the way here. `atRoot` also holds in the root's branches. */
  function convert(node: unknown, followed: string[], depth: number, atRoot: boolean): Schema {
    if (++nodes > limits.nodes || depth > DEEPEST) throw new Error("its schema is too large");
    const { $ref: reference, ...schema } = objectOf(node);
    if (typeof reference === "string") {
      const target = lookUp(root, reference);
      if (target === undefined) throw new Error(`its schema refers to ${reference}, which it does not contain`);
      if (!gemini && !atRoot && /^#\/(\$defs|definitions)\/[^/]+$/.test(reference))
        return { ...schema, $ref: reference };
      const inner = followed.includes(reference) ? { type: objectOf(target).type ?? "object" } : objectOf(target);
      return convert({ ...inner, ...schema }, [...followed, reference], depth + 1, atRoot);
    }
    const below = (child: unknown, root = false) => convert(child, followed, depth + 1, root);
    const tuple = [...listOf(schema.prefixItems), ...listOf(schema.items)];
    delete schema.prefixItems;
    if (tuple.length) schema.items = { anyOf: distinct(tuple) };
    if ([schema.type].flat().includes("array") && !isObject(schema.items)) schema.items = {};
    if (!Array.isArray(schema.required)) delete schema.required;
    for (const [key, value] of Object.entries(schema)) {
      if (gemini && ["$defs", "definitions"].includes(key)) delete schema[key];
      else if (quirks.has("unconstrainedSchemas") && CONSTRAINTS.test(key)) delete schema[key];
      else if (COMBINATORS.includes(key)) schema[key] = listOf(value).map((branch) => below(branch, atRoot));
      else if (SINGLE_SCHEMAS.includes(key) && (isObject(value) || key === "items")) schema[key] = below(value);
      else if (NAMED_SCHEMAS.includes(key)) {
        schema[key] = Object.fromEntries(Object.entries(objectOf(value)).map(([name, child]) => [name, below(child)]));
      }
    }
    return gemini && !atRoot ? forGemini(schema) : schema;
  }

  const converted = convert(root, ["#"], 0, true);
  if (![converted.type ?? "object"].flat().includes("object")) throw new Error("its arguments are not an object");
  const object = { ...folded(converted), type: "object" };
  const result = gemini ? forGemini(object) : object;
  if (JSON.stringify(result).length > limits.chars) throw new Error("its schema is too large");
  return result;
}
