import { z } from "zod";
import { Dollars, Duration } from "../../../base/units.ts";
import { Access } from "../../permissions/inspect/settings.ts";

/** `agents.*.acp`: a coding agent that speaks the Agent Client Protocol on its standard input and output. */
export const AcpSettings = z
  .strictObject({
    command: z.string("Name the program, such as gemini.").min(1),
    args: z.array(z.string()).default([]),
    env: Access.shape.env.describe("Variables that only this agent gets."),
    home: z.string().min(1).optional().describe("A folder with its settings. Each thread gets a copy as its HOME."),
    files: Access.shape.files.describe("What the sandbox shows it besides, read-only, such as its installation."),
    hosts: Access.shape.hosts.describe("What it reaches from a sandbox with no network, such as its model."),
    timeout: Duration.prefault("10m").describe("How long it may stay silent."),
    maxDuration: Duration.prefault("1h").describe("How long one task may take, without the waits for people."),
    price: z
      .strictObject({
        input: Dollars,
        output: Dollars,
        cachedInput: Dollars.optional(),
        cacheWrite: Dollars.optional(),
      })
      .optional()
      .describe("Dollars for a million tokens, if it reports tokens but no cost."),
  })
  .refine(({ home, env }) => !(home && env?.HOME), { path: ["home"], error: "Give either `home` or `env.HOME`." });
export type AcpSettings = z.infer<typeof AcpSettings>;
