import fc from "fast-check";
import { expect, it } from "vitest";
import { createRedactor } from "../../src/base/redact.ts";

const SECRET = 'Zq9/"made up"+pass';
const TOKEN = `ghp_${"a1".repeat(18)}`;
const [BEGIN, END] = ["BEGIN", "END"].map((edge) => `-----${edge} RSA PRIVATE KEY-----`);
const LINE = "QUJD".repeat(16);
const redactor = createRedactor([SECRET, "abab1abab", "abab1abab-longer", "ollama", ""]);

it.each([
  SECRET,
  JSON.stringify(SECRET).slice(1, -1),
  encodeURIComponent(SECRET),
  "abab1abab-longer",
  TOKEN,
  `xoxb-${"12-".repeat(8)}ab`,
  `sk-ant-${"x".repeat(40)}`,
  `glrt-${"x".repeat(24)}`,
  `Authorization: Basic ${LINE}`,
  `discordapp.com/api/webhooks/1/${LINE}`,
  `AKIA${"Q".repeat(16)}`,
  `${BEGIN}\n${LINE}\nQQ==\n${END}`,
  `${BEGIN}\\n${LINE}\\n${LINE}`,
  `thweb_${"0f".repeat(24)}`,
])("hides %s", (secret) => {
  expect(redactor.text(`a=${secret}, b\\n${secret}!`)).toBe("a=[redacted], b\\n[redacted]!");
});

it.each(["\x1b[01;31m\x1b[K", "\x1b[m", "\\u003d", "\\x3d"])("finds a token right after the escape %j", (before) => {
  const stream = redactor.stream();
  const streamed = [...`${before}${TOKEN}`].map(stream.push).join("") + stream.flush();
  expect([redactor.text(before + TOKEN), streamed]).toEqual(Array(2).fill(`${before}[redacted]`));
});

it("leaves ordinary text alone, and shows it at once", () => {
  const stream = redactor.stream();
  for (const word of ["ollama ", "disk-usage-is-far-too-high-today", " running", " tasks", " box", " sk-learn "]) {
    expect(stream.push(word)).toBe(word);
  }
  expect([stream.push("so Zq9"), stream.push("x"), stream.flush()]).toEqual(["so ", "Zq9x", ""]);
});

it("keeps the prose after a key's first line", () => {
  expect(redactor.text(`It starts with ${BEGIN} and goes on.`)).toBe("It starts with [redacted] and goes on.");
});

it("gives the same text however it is cut, and however often", () => {
  const pieces = [
    SECRET,
    TOKEN,
    BEGIN,
    END,
    LINE,
    "abab1",
    "abab",
    "-longer",
    "sk-",
    "ghp_",
    "\\n",
    "%3D",
    "\n",
    " ",
    "-",
    "😀",
    "[redacted]",
  ];
  const texts = fc.array(fc.oneof(fc.constantFrom(...pieces), fc.string({ maxLength: 2 })), {
    maxLength: 14,
    size: "max",
  });
  const sizes = fc.array(fc.integer({ min: 1, max: 25 }), { minLength: 1 });
  fc.assert(
    fc.property(texts, sizes, (parts, cuts) => {
      const text = parts.join("");
      const stream = redactor.stream();
      const shown = [];
      for (let at = 0, turn = 0; at < text.length; turn++) {
        const size = cuts[turn % cuts.length];
        shown.push(stream.push(text.slice(at, at + size)));
        at += size;
      }
      const whole = redactor.text(text);
      expect(shown.join("") + stream.flush()).toBe(whole);
      expect(shown.every((piece) => piece.isWellFormed())).toBe(true);
      expect(redactor.text(whole)).toBe(whole);
      expect(whole).not.toContain(SECRET);
    }),
    { seed: 7, numRuns: 3000 },
  );
});

it("redacts keys and values, but not a part's signature", () => {
  const meta = { provider: { signature: TOKEN } };
  expect(
    redactor.deep({ [TOKEN]: [1, null, "\ud83d"], meta, part: { type: "reasoning", text: SECRET, meta } }),
  ).toEqual({
    "[redacted]": [1, null, "\ufffd"],
    meta: { provider: { signature: "[redacted]" } },
    part: { type: "reasoning", text: "[redacted]", meta },
  });
});

it("does not let a call's arguments pose as a part", () => {
  const call = { type: "call", args: { type: "text", meta: TOKEN } };
  expect(JSON.stringify(redactor.deep(call))).not.toContain(TOKEN);
});

it.each([
  "sk-1482-upgrade-k8s-cluster",
  "sk-1482-fix-i18n-login-page",
  "sk-77-e2e-tests-for-3d-viewer",
  "github_pat_rotation_reminder_job.py",
  "GITHUB_TOKEN=ghp_your_token_goes_here_please",
  "sk-ant-api03-your-key-here",
  "hooks.slack.com/services/YOUR_TEAM_ID/YOUR_BOT_ID/YOUR_TOKEN",
  "Authorization: Basic authentication is required",
])("leaves %s alone, which only resembles a token", (text) => {
  expect(redactor.text(text)).toBe(text);
});

it("hides random tokens of the shapes that ordinary names share", () => {
  const body = fc.stringMatching(/^[A-Za-z0-9]{48}$/, { size: "max" }).filter((text) => new Set(text).size > 20);
  const start = fc.constantFrom("sk-", "sk-proj-", "github_pat_", "xoxb-1234-5678-", "Bearer ");
  fc.assert(
    fc.property(start, body, (first, rest) => redactor.text(first + rest) === "[redacted]"),
    { seed: 7, numRuns: 2000 },
  );
});

it("tells where each secret is", () => {
  const text = `a ${TOKEN} b ${SECRET}`;
  expect(redactor.spans(text).map((span) => text.slice(...span))).toEqual([TOKEN, SECRET]);
});
