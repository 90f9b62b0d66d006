/** Something was turned away. The message is for the person, and says what to do. */
export class Refusal extends Error {
  override name = "Refusal";
  constructor(
    message: string,
    /** The same request may be accepted in a moment. */
    readonly passing = false,
  ) {
    super(message);
  }
}
