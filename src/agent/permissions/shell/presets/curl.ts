import { isListed } from "../../inspect/urls.ts";
import { commandLine, FEW, quoted } from "./command-line.ts";

const DATA = "-d --data --data-raw";

/** Without a scheme, curl guesses one from the host's first label. */
const withScheme = (url: string) => (/^(\w+:\/|(ftp|dict|ldap|imap|smtp|pop3)\.)/i.test(url) ? url : `http://${url}`);

/** `-L` is left out, since a redirect can lead away from the listed URLs, and `-k`, since any server could then answer. */
export const curl = commandLine({
  options: `-46fgGiINqsSv -X= -H= -A= -m= -o= -D= -w= -r= -d= --silent --show-error --fail --fail-with-body --include
    --head --verbose --get --globoff --compressed --no-buffer --no-progress-meter --ipv4 --ipv6 --http1.1 --http2
    --request= --header= --user-agent= --max-time= --connect-timeout= --retry= --retry-delay= --output= --dump-header=
    --write-out= --range= --url= --data= --data-raw= --data-urlencode=`,
  values: {
    "-X --request": /^(GET|HEAD)$/,
    // Other headers can carry a login, or choose another method, host or path.
    "-H --header": /^(Accept(-Encoding|-Language)?|Cache-Control|Content-Type|Pragma|User-Agent|X-Request-Id):[ -~]*$/i,
    "-A -r --range --user-agent": /^[ -~]*$/,
    "-o -D --dump-header --output": /^(-|\/dev\/null)$/,
    "-w --write-out": /^(?!@|.*%output)/is,
    "--retry-delay --retry": FEW,
    // With @, the data is read from a file.
    [DATA]: /^[^@]+$/,
    "--data-urlencode": /^[\w.[\]-]+=/,
  },
  check({ has, values, operands }, { urls }) {
    const encoded = values("--data-urlencode").map((field) => field.replace(/(?<==).*/s, (text) => escapeValue(text)));
    const query = [...values(DATA), ...encoded].join("&");
    if (query && !has("-G --get")) return "with data and no --get it posts";
    const targets = [...operands, ...values("--url")];
    if (targets.length === 0) return "it names no URL";
    for (const url of targets) {
      if (/[{}[\]]/.test(url.replace(/^(https?:\/\/)?\[[\da-f:]+\]/i, "")) && !has("-g --globoff")) {
        return "without --globoff it expands the brackets and braces of a URL";
      }
      const whole = query ? `${url.replace(/#.*/s, "")}${url.includes("?") ? "&" : "?"}${query}` : url;
      if (!isListed(urls, withScheme(whole))) return `${quoted(url)} is not a listed URL`;
    }
    return undefined;
  },
});

const escapeValue = (text: string) => new URLSearchParams({ "": text }).toString().slice(1);
