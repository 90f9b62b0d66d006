import type { Hono } from "hono";
import type { Logger } from "pino";
import type { z } from "zod";
import type { Finding } from "../base/errors.ts";
import type { Redactor } from "../base/redact.ts";
import type { Adapter } from "../channels/adapter.ts";
import type { LimitSettings } from "../channels/settings.ts";
import type { Store } from "../store/store.ts";

/**
 * All that the settings, the commands and the app know of one platform. Every command imports the descriptors, so a
 * descriptor imports its adapter and its SDK only inside `load`, `diagnose` and `init`.
 */
export interface PlatformDescriptor<Name extends string = string, Section = unknown, Schema = z.ZodType> {
  /** Its key in the config, the prefix of its ids, and the name of its page in docs/. */
  name: Name;
  title: string;
  /** Of its section in the config. */
  schema: Schema;
  /** It needs no account, so the scripted demo model may answer there. */
  local?: boolean;
  /**
   * The secret keys of its section, each with the variable that sets it when there is no config file. The first one is
   * required. `prefix` is how the schema wants the value to start, and `mistakenFor` is a name that people guess.
   */
  secrets: Record<string, { variable: string; prefix?: string; mistakenFor?: string }>;
  ids: {
    exampleChannel: string;
    /** Matches ids that the config may give without the platform. No other platform may have such ids. */
    unprefixed?: RegExp;
    /** Why this cannot be an id of the platform, with the fix. */
    problem?(id: string): string | undefined;
    /** Why this cannot be the `from` of a trigger, with the fix. Without it, the platform has no other bots. */
    botProblem?(id: string): string | undefined;
    /** True if the id is surely one person's, and not a group's or a role's. */
    isPerson?(id: string): boolean;
    /** Everybody on the platform, if that is fixed. */
    people?: readonly { id: string; admin: boolean }[];
    /** All its channels, if the config makes them. */
    channels?(section: Section): string[];
  };
  /** The adapter's `limits.uploadBytes`, if it is not the default. A worker has no adapter to ask. */
  uploadBytes?(limits: LimitSettings): number;
  /** Whether its events arrive at the bot's HTTP port, which then must not move. */
  needsPort?(section: Section): boolean;
  load(section: Section, deps: PlatformDeps): Promise<Adapter>;
  /** Its lines of `threadhand doctor`. */
  diagnose?(section: Section, deps: DiagnoseDeps): Promise<Finding[]>;
  /** Its part of `threadhand init`. Only a `local` platform can do without, since `init` then writes no section. */
  init?: {
    /** Their descriptions, by their usage. */
    flags: Record<string, string>;
    /** For the question who may approve: the kinds of id, and who approves if none is given. */
    approvers: { kinds: string; admins: string };
    /** Resolves with its section, as the config file should have it. */
    ask(deps: InitDeps): Promise<object>;
  };
}

/** Infers the section's type from the schema. A section of `true` or `false` is resolved before anything gets it. */
export const definePlatform = <const Name extends string, Schema extends z.ZodType>(
  descriptor: PlatformDescriptor<Name, Exclude<z.output<Schema>, boolean>, Schema>,
) => descriptor;

export interface PlatformDeps {
  log: Logger;
  store: Store;
  redactor: Redactor;
  limits: LimitSettings;
  /** For its routes, which are served at `host` and `port`. */
  http: Hono;
  host: string;
  port(): number;
  /** When the bot first ran on this platform. Missing at the first start. */
  firstStartAt?: number;
  /** Whether any of its channels had `voice` at the start. The key may be set later, so this only allows preparing. */
  voice: boolean;
  /** Whether this channel has `voice` now. */
  hasVoiceIn(channel: string): boolean;
  /** Set while the model is the scripted one. */
  demo?: { starters: string[]; addSampleFiles(channel: string): Promise<void> };
}

/** An id in the config, which `doctor` looks up on its platform. */
export interface ConfiguredId {
  id: string;
  /** Where the config has it, such as `defaults.approvers`. */
  key: string;
  /**
   * "people" is a person, group or role; "channel" has a policy of its own or is read; "trigger" is where a trigger
   * or a card's copy posts; "bot" is a trigger's `from`, and "watched" is where that bot posts.
   */
  kind: "people" | "channel" | "trigger" | "bot" | "watched";
}

interface DiagnoseDeps {
  ids: ConfiguredId[];
  /** Whether any of its channels has `voice`. */
  voice: boolean;
  /** Resolves with undefined if there is no store yet, or it cannot be read. */
  readStore<T>(read: (store: Store) => Promise<T>): Promise<T | undefined>;
}

/** Returns what is wrong with an answer, if anything. */
export type Validate = (answer: string) => string | undefined;

export interface InitDeps {
  env: Record<string, string | undefined>;
  /** The value of one of the descriptor's flags, by its name, such as "--slack-api-url". */
  flag(name: string): string | undefined;
  /** Unless it is `interactive`, each question gets its fallback. */
  dialog: {
    interactive: boolean;
    say(text: string): void;
    text(question: string, options: { fallback: string; problem?: Validate }): Promise<string>;
  };
  /** Asks until `check` passes, and then does what `saveSecret` does. */
  askSecret(
    variable: string,
    label: string,
    check: (value: string) => Promise<Finding>,
    problem: Validate,
  ): Promise<string>;
  /** Keeps the value for `.env`, and returns the config's reference to it. */
  saveSecret(variable: string, value: string): string;
}
