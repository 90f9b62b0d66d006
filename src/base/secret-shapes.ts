/** One kind of secret. Each looks a bounded distance ahead, which keeps redaction linear. */
export interface Pattern {
  start: string;
  /** Where the secret at `at` ends: `at` if there is none, "open" if that depends on `more` text to come. */
  end(text: string, at: number, more: boolean): number | "open";
}

const isCutShort = (whole: string, text: string, at: number) =>
  text.length - at < whole.length && whole.startsWith(text.slice(at));

/** The end of a sticky expression's match at `at`. */
function after(expression: RegExp, text: string, at: number): number {
  expression.lastIndex = at;
  return expression.test(text) ? expression.lastIndex : at;
}

export const literal = (start: string): Pattern => ({
  start,
  end(text, at, more) {
    if (text.startsWith(start, at)) return at + start.length;
    return more && isCutShort(start, text, at) ? "open" : at;
  },
});

/** An escape such as \n, %3D or a terminal colour ends in a letter or digit, yet a new word follows it. */
const WORD_START = /(?<![A-Za-z0-9])|(?<=\\[nrt]|(?:%|\\x|\\u00)[0-9A-Fa-f]{2}|[[;]\d{0,2}[mK])/y;

/** A word or an abbreviation, perhaps with a number after it as in "ec2"; a short number; or the likes of "k8s". */
const WORD = /^(?:(?=[a-z]*[aeiouy])[a-z]{1,16}|[a-z]{1,5})\d{0,4}$|^\d{1,8}$|^[a-z]{0,2}\d{1,2}[a-z]{1,2}$/i;
const PLACEHOLDER_WORD = /(?:^|[^a-z])(?:your|here|example|placeholder|replace|insert|paste|changeme)(?:[^a-z]|$)/i;

/** Whether it is a name made of words, as in a class, a branch or a placeholder, and so not random like a key. */
function isWords(body: string): boolean {
  // Random letters also change case, but too often to leave pieces of three and more.
  const pieces = body.split(/[-_./]+|(?<=[a-z]{2})(?=[A-Z][a-z]{2})/).filter(Boolean);
  const isWord = (piece: string) => WORD.test(piece) && !/[a-z][A-Z].*[a-z]|[A-Z]{2}[a-z]/.test(piece);
  return pieces.filter((piece) => /^[a-z]{3}/i.test(piece)).length >= 2 && pieces.every(isWord);
}

/** A stand-in from a manual or a sample config, such as "your-token-here". */
const isPlaceholder = (body: string): boolean => PLACEHOLDER_WORD.test(body) && isWords(body);

/** The same patterns, but not where the text after the start is plainly no secret. */
const unless = (isPlain: (body: string) => boolean, patterns: Pattern[]): Pattern[] =>
  patterns.map(({ start, end }) => ({
    start,
    end(text, at, more) {
      const found = end(text, at, more);
      return found !== "open" && found > at && isPlain(text.slice(at + start.length, found)) ? at : found;
    },
  }));

function tokens(starts: string, characters: string, shortest: number, longest = 4096): Pattern[] {
  const body = new RegExp(`[${characters}]{0,4096}`, "y");
  return starts.split("|").map((start) => ({
    start,
    end(text, at, more) {
      WORD_START.lastIndex = at;
      if (!WORD_START.test(text)) return at;
      if (!text.startsWith(start, at)) return more && isCutShort(start, text, at) ? "open" : at;
      const end = after(body, text, at + start.length);
      if (more && end === text.length) return "open";
      const length = end - at - start.length;
      return length >= shortest && length <= longest ? end : at;
    },
  }));
}

const KEY_CHARS = 24_000;
/** The lines of a key whose end is missing, as after `head`. It cannot reach past KEY_CHARS. */
const KEY_LINES = /(?:(?:\s|\\[nr]){0,16}[A-Za-z0-9+/=]{16,80}){0,200}/y;

function privateKey(label: string): Pattern {
  const [start, footer] = [`-----BEGIN ${label}-----`, `-----END ${label}-----`];
  return {
    start,
    end(text, at, more) {
      if (!text.startsWith(start, at)) return more && isCutShort(start, text, at) ? "open" : at;
      const body = at + start.length;
      const length = text.slice(body, body + KEY_CHARS).indexOf("-----");
      if (length >= 0 && text.startsWith(footer, body + length)) return body + length + footer.length;
      const undecided = length < 0 ? text.length < body + KEY_CHARS : isCutShort(footer, text, body + length);
      return more && undecided ? "open" : after(KEY_LINES, text, body);
    },
  };
}

/** Gives the web chat's own token a shape, since it is in no config, and `start` prints it where a tool may read it. */
export const WEB_TOKEN_PREFIX = "thweb_";

/** Ordinary names start in these ways too. */
const COMMON_STARTS = [
  ...tokens("xoxb-|xoxp-|xoxa-|xoxr-|xoxs-|xoxe-|xoxc-|xapp-", "A-Za-z0-9-", 10),
  ...tokens("sk-|xai-|hvs.", "\\w-", 20),
  ...tokens("github_pat_", "\\w", 20),
  ...tokens("npm_|hf_|gsk_|dop_v1_|shpat_", "A-Za-z0-9", 30),
  ...tokens("SG.", "\\w.-", 30),
  ...tokens("Bearer |Authorization: bearer ", "\\w.~+/=-", 24),
];

/** Only tokens, and their placeholders, start in these ways. */
const TOKEN_STARTS = [
  ...tokens(WEB_TOKEN_PREFIX, "0-9a-f", 16),
  ...tokens("ghp_|gho_|ghu_|ghs_|ghr_", "\\w", 20),
  ...tokens("sk-ant-api|sk-ant-admin|sk-ant-oat|sk-or-v1-|sk-svcacct-", "\\w-", 12),
  ...tokens("glpat-|glrt-|gldt-|glsa_|pypi-AgE|dckr_pat_|GOCSPX-", "\\w-", 20),
  ...tokens("sk_live_|sk_test_|rk_live_|whsec_", "A-Za-z0-9", 16),
  ...tokens("AKIA", "A-Z0-9", 16),
  ...tokens("ASIA", "A-Z0-9", 16, 16),
  ...tokens("AIza", "\\w-", 30),
  ...tokens("eyJhbGci|eyJ0eXAi|eyJraWQi|eyJ4NXQi|ya29.", "\\w.-", 30),
  ...tokens(
    "hooks.slack.com/services/|hooks.slack.com/triggers/|discord.com/api/webhooks/|discordapp.com/api/webhooks/",
    "\\w/-",
    30,
  ),
];

export const SHAPES: Pattern[] = [
  ...unless(isWords, COMMON_STARTS),
  ...unless(isPlaceholder, TOKEN_STARTS),
  ...unless((body) => /^[A-Z]?[a-z]+$/.test(body), tokens("Authorization: Basic ", "A-Za-z0-9+/=", 12)),
  ...["", "RSA ", "DSA ", "EC ", "OPENSSH ", "ENCRYPTED "].map((kind) => privateKey(`${kind}PRIVATE KEY`)),
  privateKey("PGP PRIVATE KEY BLOCK"),
];
