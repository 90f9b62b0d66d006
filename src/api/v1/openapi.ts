import { z } from "zod";
import { PROBLEM_TYPE, ProblemBody } from "../problem.ts";
import type { Route } from "./route.ts";

type JsonSchema = z.core.JSONSchema.JSONSchema;

const PARAMETER = /:(\w+)/g;

/** The OpenAPI 3.1 document of these routes. A schema that has an `id` becomes a component. */
export function openApiOf(routes: Route[]) {
  const schemas: Record<string, unknown> = {};
  function schemaOf(schema: z.ZodType, io: "input" | "output"): JsonSchema {
    // zod moves a named schema to `$defs` only below the root.
    const json = JSON.stringify(z.toJSONSchema(z.object({ root: schema }), { io }));
    const { $defs, properties } = JSON.parse(json.replaceAll('"#/$defs/', '"#/components/schemas/'));
    Object.assign(schemas, $defs);
    return properties.root;
  }

  function parametersOf({ path, query, headers = {} }: Route) {
    const text = { type: "string" };
    const inQuery = Object.entries((query && schemaOf(query, "input").properties) ?? {});
    return [
      ...Array.from(path.matchAll(PARAMETER), ([, name]) => ({ name, in: "path", required: true, schema: text })),
      ...inQuery.map(([name, schema]) => ({ name, in: "query", schema })),
      ...Object.entries(headers).map(([name, description]) => ({ name, in: "header", description, schema: text })),
    ];
  }

  const problem = {
    description: "A problem",
    content: { [PROBLEM_TYPE]: { schema: schemaOf(ProblemBody, "output") } },
  };
  const paths: Record<string, Record<string, object>> = {};
  for (const route of routes) {
    const { name, method, summary, peopleOnly, body, status = 200, result, empty } = route;
    const content = Array.isArray(result)
      ? Object.fromEntries(result.map((type) => [type, { schema: { type: "string" } }]))
      : { "application/json": { schema: schemaOf(result, "output") } };
    const path = `/v1${route.path.replace(PARAMETER, "{$1}")}`;
    const operation = {
      operationId: name,
      summary,
      description: peopleOnly && "Only for a person who has signed in. A token gets 403.",
      parameters: parametersOf(route),
      requestBody: body && { required: true, content: { "application/json": { schema: schemaOf(body, "input") } } },
      responses: {
        [status]: { description: summary, content },
        ...(empty && { 204: { description: empty } }),
        default: problem,
      },
    };
    paths[path] = { ...paths[path], [method]: operation };
  }
  return {
    openapi: "3.1.0",
    info: { title: "Threadhand", version: "1" },
    security: [{ token: [] }],
    paths,
    components: { schemas, securitySchemes: { token: { type: "http", scheme: "bearer" } } },
  };
}
