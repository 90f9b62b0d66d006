import { PLATFORMS } from "../adapters/platforms.ts";
import { platformOf } from "../base/place.ts";
import { TimeZone } from "../base/units.ts";

const whole = (pattern: string) => new RegExp(`^(${pattern})$`);

const UUID = String.raw`[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}`;
const DIRECTION = "(north|south|east|west|central){1,2}";
const AZURE_AREA =
  "us|europe|asia|india|australia|austria|belgium|brazil|canada|chile|china|france|germany|indonesia|israel|italy|" +
  "japan|korea|malaysia|mexico|newzealand|norway|poland|qatar|southafrica|spain|sweden|switzerland|uae|uk";
/**
 * Letters with a number at the end, a number, or a piece such as "k8s". A generated value mixes letters and digits
 * throughout. No text fits two of these, which keeps matching linear.
 */
const WORD = String.raw`([A-Z]?[a-z]+\d{0,4}|\d{1,8}|[a-z]\d{1,2}[a-z])`;
const WORDS = `${WORD}([-_.]${WORD})*`;

/** These are no secret under any name. */
const PLAIN_FORMS = [
  // A region or a zone of AWS, Google Cloud or Azure.
  String.raw`[a-z]{2}(-gov)?-${DIRECTION}-\d[a-z]?`,
  String.raw`(us|me|europe|asia|africa|australia|(north|south)america)-${DIRECTION}\d\d?(-[a-z])?`,
  String.raw`((${AZURE_AREA})${DIRECTION}|${DIRECTION}(${AZURE_AREA}))\d?`,
  String.raw`arn:aws[a-z-]*:[\w-]+:[\w-]*:\d*:[\w:/.*-]+`,
  // A path, and a server's bare address.
  String.raw`(~|\.{1,2})?(/\.?${WORDS})+/?`,
  String.raw`https?://[\w.-]+(:\d+)?/?`,
].map(whole);

/** These are no secret under a name that says what they are. A name alone is not enough. */
const NAMED_FORMS = Object.entries({
  "region|zone|lang|env|environment|stage|namespace|cluster|context|profile|project": WORDS,
  "dir|path|home": String.raw`[~.]{0,2}/?\.?${WORDS}([/:]{1,2}\.?${WORDS})*/?`,
  host: String.raw`([a-z\d-]+(\.[a-z\d-]+)+|${WORDS})(:\d{1,5})?`,
  // Not every id: a session's or a role's lets its holder in.
  "account|(tenant|subscription|client|app|account|project|org|organization|team|cluster|zone)_id": String.raw`\d+|${UUID}|${WORDS}`,
}).map(([names, form]) => ({ name: new RegExp(`(^|_)(${names})$`, "i"), form: whole(form) }));

const isChatId = (value: string) =>
  PLATFORMS.some(({ name, ids }) =>
    platformOf(value) === name
      ? (ids.people?.some(({ id }) => id === value) ?? !ids.problem?.(value))
      : ids.unprefixed?.test(value),
  );

const isTimeZone = (value: string) => value.includes("/") && TimeZone.safeParse(value).success;

/** Whether a literal `env` value is plainly no secret. A wrong yes leaks it, while `plain` mends a wrong no. */
export const isPlainValue = (key: string, value: string): boolean =>
  PLAIN_FORMS.some((form) => form.test(value)) ||
  NAMED_FORMS.some(({ name, form }) => name.test(key) && form.test(value)) ||
  isChatId(value) ||
  isTimeZone(value);
