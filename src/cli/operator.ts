import { userInfo } from "node:os";
import { formatPerson } from "../audit/people.ts";

/** Whoever runs this command, as the audit trail writes a person. */
export function operator(): string {
  try {
    return formatPerson({ id: "cli", name: userInfo().username });
  } catch {
    // A container's user may have no name.
    return formatPerson({ id: "cli", name: `uid ${process.getuid?.()}` });
  }
}
