/** The largest file that every server takes. It stands alone so that a worker can read it without loading discord.js. */
export const UPLOAD_BYTES = 10 * 1024 * 1024;
