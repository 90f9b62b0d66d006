import { expect, test } from "vitest";
import { LIMITS } from "../../../src/adapters/slack/limits.ts";
import { render } from "../../../src/adapters/slack/render.ts";
import { paginate } from "../../../src/channels/outbound/markdown/paginate.ts";
import { check } from "../../support/slack/screen.ts";

const repeated = (part: (name: string) => string) => Array.from({ length: 120 }, (_, n) => part(`item${n}`)).join("\n");

test.each([
  ["headings and dividers", repeated((name) => `## ${name}\n**Healthy**\n\n---`)],
  ["underlined headings", repeated((name) => `${name}\n===\nfine\n`)],
  ["tables", repeated((name) => `| a | b |\n|---|---|\n| ${name} | 1 |\n\nfine\n`)],
  ["code blocks", repeated((name) => `Run:\n\`\`\`\n${name}\n\`\`\``)],
  ["one long table", `| a | b |\n|---|---|\n${repeated((name) => `| ${name} | 1 |`)}`],
])("a short text of %s is paged into messages that Slack can lay out", (_, text) => {
  expect(text.length).toBeLessThan(LIMITS.text);
  expect(() => check(render({ text }))).toThrow("invalid_blocks");
  const pages = paginate(text, LIMITS);
  for (const page of pages) check(render({ text: page, footer: "a footer" }));
  expect(pages.join("\n").match(/item\d+/g)).toEqual(text.match(/item\d+/g));
  expect(pages.length).toBeLessThan(12);
});

test.each([
  ["paragraphs and lists", repeated((name) => `${name}\n\n- a\n- b\n`)],
  ["comments in code", `\`\`\`sh\n${repeated((name) => `# ${name}\n---`)}\n\`\`\``],
])("%s stay one message", (_, text) => {
  expect(paginate(text, LIMITS)).toHaveLength(1);
});
