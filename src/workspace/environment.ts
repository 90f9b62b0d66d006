/** Tells every command, wherever it runs, that nobody is at a terminal. */
export const UNATTENDED = {
  TERM: "dumb",
  NO_COLOR: "1",
  PAGER: "cat",
  GIT_PAGER: "cat",
  GIT_EDITOR: "false",
  GIT_TERMINAL_PROMPT: "0",
};
