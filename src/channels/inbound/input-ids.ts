// A chat message enters a log under one of these ids, which is how a second delivery is recognised.

/** For a message that was meant for the bot. */
export const requestId = (message: string): string => `message:${message}`;

/** For a message that is only context. */
export const remarkId = (message: string): string => `remark:${message}`;

/** Stands for the job of a notice that was posted while follow-ups were pending, such as their list. 🛑 there cancels them. */
export const FOLLOW_UPS = "follow-ups";

/** Of a choice on a card. */
export const clickId = (choice: string) => `click:${choice}`;
