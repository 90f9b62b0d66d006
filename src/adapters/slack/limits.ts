import type { Limits, Operation, Rate } from "../../channels/adapter.ts";
import { DEFAULT_UPLOAD_BYTES } from "../../channels/complete-adapter.ts";
import { overflows } from "./layout.ts";
import { defuse } from "./text.ts";

/** Slack counts a call when it arrives, which may be later than it was sent. */
const TRANSIT_MS = 150;

const rate = (name: string, limit: number, perMs = 60_000): Rate => ({
  key: `slack:${name}`,
  limit,
  perMs: perMs + TRANSIT_MS,
});

/** Each method's tier, shared by the whole workspace. */
const RATES: Record<Operation, Rate[]> = {
  open: [],
  post: [rate("post", 300)],
  edit: [{ ...rate("edit", 50), scarce: true }],
  remove: [rate("remove", 50)],
  upload: [rate("upload", 100)],
  acknowledge: [rate("react", 50)],
  status: [rate("status", 600)],
  history: [rate("history", 50)],
};

/** A message holds 12,000 characters of markdown, and about 13,000 over all its blocks. */
const TEXT_LENGTH = 11_500;

export const LIMITS: Limits = {
  text: TEXT_LENGTH,
  // Markdown that Slack could not lay out in one message counts as too long, so that it is paged.
  measure: (markdown) => defuse(markdown).length + (overflows(markdown) ? TEXT_LENGTH : 0),
  code: 8000,
  uploadBytes: DEFAULT_UPLOAD_BYTES,
  tables: true,
  frameMs: 1000,
  rates: (operation, { channel }) =>
    operation === "post" ? [rate(`post:${channel}`, 3, 3000), ...RATES.post] : RATES[operation],
};
