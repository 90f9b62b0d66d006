// Writes config/threadhand.schema.json. Shapes come from the zod schemas, and descriptions from docs/configuration.md.
import { readFileSync, writeFileSync } from "node:fs";
import { z } from "zod";
import { packagePath } from "../src/base/paths.ts";
import { Config } from "../src/settings/schema.ts";

type Node = z.core.JSONSchema.JSONSchema;

const VARIABLE = { type: "string", pattern: "\\$\\{" } as const;

/** Every documented key by its full path. A table's keys start at the heading's code span, if it has one. */
export function documentedKeys(): Map<string, string> {
  const keys = new Map<string, string>();
  let prefix = "";
  for (const line of readFileSync(packagePath("docs/configuration.md"), "utf8").split("\n")) {
    if (line.startsWith("#")) prefix = /^#+ `(.+?)`/.exec(line)?.[1]?.concat(".") ?? "";
    const [, names = "", meaning = ""] = /^\| (`.+?`) \|.*?\| (.+) \|$/.exec(line) ?? [];
    for (const [, name] of names.matchAll(/`(.+?)`/g))
      keys.set(prefix + name, meaning.replace(/\[(.+?)\]\(.+?\)/g, "$1"));
  }
  return keys;
}

/** Visits every named key. The entries of a map are spelt NAME. */
export function eachKey(node: Node, visit: (path: string, key: Node) => void, path: string[] = []): void {
  for (const form of node.anyOf ?? []) eachKey(form, visit, path);
  for (const [name, child] of Object.entries(node.properties ?? {})) {
    if (typeof child !== "object") continue;
    eachKey(child, visit, [...path, name]);
    visit([...path, name].join(".").replace(/^channels\.NAME/, "defaults"), child);
  }
  if (typeof node.additionalProperties === "object") eachKey(node.additionalProperties, visit, [...path, "NAME"]);
}

export function configSchema(): Node {
  const descriptions = documentedKeys();
  // A copy through JSON, since zod shares one object between the keys that share a schema.
  const schema: Node = JSON.parse(JSON.stringify(z.toJSONSchema(Config, { io: "input", target: "draft-7" })));
  eachKey(schema, (path, key) => {
    // Any value may be written as ${NAME}, which an editor sees unexpanded.
    if (key.enum || key.pattern || key.format || ["number", "integer", "boolean"].includes(String(key.type))) {
      const { default: _default, description: _description, ...strict } = key;
      for (const keyword of Object.keys(strict)) delete key[keyword];
      key.anyOf = [strict, VARIABLE];
    }
    key.description = descriptions.get(path);
  });
  return { title: "Threadhand's config", ...schema };
}

if (process.argv[1] === import.meta.filename) {
  writeFileSync(packagePath("config/threadhand.schema.json"), `${JSON.stringify(configSchema(), null, 2)}\n`);
}
