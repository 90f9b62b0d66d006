/** What has been entered so far in a command that a person is still writing. */
interface PartialCommand {
  channel: string;
  /** By option name. */
  values: Record<string, string>;
  /** The text of the option that is being written. */
  typed: string;
}

/** One part of a command's arguments, for a platform that gives each a field of its own. */
export interface CommandOption<Known> {
  /** Lower case, without spaces. */
  name: string;
  description: string;
  /** In the command as one line of text, it stands in quotes. */
  quoted?: boolean;
  /** Values to offer, each the option's whole text. Others may still be typed. */
  suggest?(query: PartialCommand & Known): Suggestion[] | Promise<Suggestion[]>;
}

export type Suggestion = string | { value: string; label: string };

/** A command as an adapter offers it. Its options' `suggest` never rejects, and gives nothing to one who may not ask. */
export interface NativeCommand {
  name: string;
  description: string;
  options?: CommandOption<{ user: string; direct: boolean }>[];
}

/** The arguments as they would be typed in one line. A value that belongs to no option is taken as such a line. */
export function argsOf(options: NativeCommand["options"] = [], values: Record<string, string>): string {
  const known = options.map(({ name, quoted }) =>
    quoted && values[name] ? `"${values[name].replace(/^"|"$/g, "")}"` : values[name],
  );
  const others = Object.entries(values).flatMap(([key, value]) =>
    options.some(({ name }) => name === key) ? [] : value,
  );
  return [...known, ...others].filter(Boolean).join(" ").trim();
}
