/**
 * What a failed request says about the other side.
 * - "unreached": it never got there.
 * - "unanswered": it may have been carried out.
 * - "unauthorized" and "refused": it was turned away.
 * - "invalid": the answer breaks the protocol or a limit, so asking again would not help.
 */
type Kind = "unreached" | "unanswered" | "unauthorized" | "refused" | "invalid";

export class RequestFailure extends Error {
  override name = "RequestFailure";
  constructor(
    readonly kind: Kind,
    message: string,
  ) {
    super(message);
  }
}

export const failedAs = (error: unknown, ...kinds: Kind[]): error is RequestFailure =>
  error instanceof RequestFailure && kinds.includes(error.kind);

/** A later try may work. */
export const isTemporary = (error: unknown): error is RequestFailure => failedAs(error, "unreached", "unanswered");
