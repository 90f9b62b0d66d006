/**
 * A problem that the operator can fix. It is shown as its message alone, never as a stack trace.
 *
 * @example
 * const bot = await createBot().catch((error) => {
 *   if (error instanceof SetupError) console.error(error.problem, error.fix);
 *   throw error;
 * });
 */
export class SetupError extends Error {
  override name = "SetupError";
  constructor(
    readonly problem: string,
    readonly fix: string,
    options?: ErrorOptions,
  ) {
    super(`${problem} ${fix}`.trim(), options);
  }
}

export const codeOf = (error: unknown): unknown => (error instanceof Error && "code" in error ? error.code : undefined);

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** One line of `threadhand doctor`. Anything but "ok" names its fix. */
export type Finding =
  | { check: string; status: "ok"; detail: string }
  | { check: string; status: "warn" | "fail"; detail: string; fix: string };
