/** An id in the config, which `doctor` looks up on its platform. */
export interface ConfiguredId {
  id: string;
  /** Where the config has it, such as `defaults.approvers`. */
  key: string;
  /** "people" is a person, group or role; "channel" has a policy of its own; "trigger" is where a trigger posts. */
  kind: "people" | "channel" | "trigger";
}
