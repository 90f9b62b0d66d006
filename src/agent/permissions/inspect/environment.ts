/** Keeps the presets' programs from starting a pager, asking a question, looking for updates or reading a `.env`. */
export const GUARDED_PRESETS: Record<string, string> = {
  AWS_PAGER: "",
  AWS_CLI_AUTO_PROMPT: "off",
  GH_PAGER: "cat",
  GH_PROMPT_DISABLED: "1",
  GH_NO_UPDATE_NOTIFIER: "1",
  SYSTEMD_PAGER: "cat",
  COMPOSE_DISABLE_ENV_FILE: "1",
};
