import { isObject, parseJson } from "./json.ts";
import { listOf, lookUp, type Schema, typeOf } from "./tool-schema.ts";

const DEEPEST = 20;

/** The schema and all that its references and combinators lead to. */
function variantsOf(schemas: unknown[], root: Schema): Schema[] {
  const found = new Set(schemas.filter(isObject));
  for (const { $ref, allOf, anyOf, oneOf } of found) {
    const next = [typeof $ref === "string" && lookUp(root, $ref), ...[allOf, anyOf, oneOf].flatMap(listOf)];
    for (const schema of next.filter(isObject)) found.add(schema);
  }
  return [...found];
}

function typesIn({ type, enum: values, const: only, $ref, allOf, anyOf, oneOf, properties, items }: Schema): unknown[] {
  if (type) return [type].flat().map((name) => (name === "integer" ? "number" : name));
  if (values || only !== undefined) return listOf(values ?? [only]).map(typeOf);
  if (properties || items) return [properties ? "object" : "array"];
  // A schema that says nothing takes a string too.
  return $ref || allOf || anyOf || oneOf ? [] : ["string"];
}

/** A string is decoded only where the schema takes no string, and does take what the string holds. */
function decoded(given: unknown, schemas: unknown[], root: Schema, depth: number): unknown {
  const variants = variantsOf(schemas, root);
  if (!variants.length || depth > DEEPEST) return given;
  let value = given;
  const types = variants.flatMap(typesIn);
  if (typeof given === "string" && !types.includes("string")) {
    const inner = parseJson(given);
    const losesDigits = typeof inner === "number" && Math.abs(inner) > Number.MAX_SAFE_INTEGER;
    if (types.includes(typeOf(inner)) && !losesDigits) value = inner;
  }
  const below = (child: unknown, pick: (variant: Schema) => unknown) =>
    decoded(child, variants.map(pick), root, depth + 1);
  if (Array.isArray(value)) return value.map((item) => below(item, ({ items }) => items));
  if (!isObject(value)) return value;
  const field = (name: string) => (variant: Schema) =>
    isObject(variant.properties) && Object.hasOwn(variant.properties, name)
      ? variant.properties[name]
      : variant.additionalProperties;
  return Object.fromEntries(Object.entries(value).map(([name, child]) => [name, below(child, field(name))]));
}

/** A call's arguments, or their raw text if that is not JSON. Some models encode them twice, whole or by field. */
export function argumentsOf(text: string, schema: Schema = {}): unknown {
  const once = parseJson(text.trim() || "{}");
  if (once === undefined) return text;
  const twice = typeof once === "string" ? parseJson(once) : undefined;
  return decoded(isObject(twice) ? twice : once, [schema], schema, 0);
}
