import { once } from "node:events";
import { statSync } from "node:fs";
import { createServer } from "node:net";
import { join, resolve } from "node:path";
import { namesScreenshot } from "../../agent/tools/media/screenshot.ts";
import { codeOf, type Finding, messageOf } from "../../base/errors.ts";
import { proxyFor } from "../../base/proxy.ts";
import { hasFfmpeg } from "../../media/ffmpeg.ts";
import { whyNoScreenshots } from "../../media/screen.ts";
import { type Environment, readEnvironment } from "../../settings/environment.ts";
import type { Settings } from "../../settings/load.ts";
import { probeSandbox } from "../../workspace/local/process/sandbox.ts";

const statOf = (path: string) => statSync(path, { throwIfNoEntry: false });

export function checkEnvFile({ configDir }: Settings): Finding[] {
  const file = join(configDir, ".env");
  const stats = statOf(file);
  if (process.platform === "win32" || !stats?.isFile() || (stats.mode & 0o007) === 0) return [];
  return [{ check: "Secrets", status: "warn", detail: `Every user here can open ${file}.`, fix: "chmod 600 it." }];
}

export function checkFolders({ prompts, skills, runbooks, defaults, channels }: Settings): Finding[] {
  const folders = Object.entries({ prompts, skills, runbooks, "defaults.prompts": defaults.prompts }).concat(
    Object.entries(channels).map(([id, policy]) => [`channels.${id}.prompts`, policy.prompts]),
  );
  return folders
    .filter(([, folder]) => folder && !statOf(folder)?.isDirectory())
    .map(([key, folder]) => ({
      check: "Folders",
      status: "fail",
      detail: `${folder} is not a folder.`,
      fix: `Create it, or correct \`${key}\`.`,
    }));
}

/** Checks the scripts that `tools` name by path. A missing one would otherwise show only when it is called. */
export function checkPrograms({ tools, configDir }: Settings): Finding[] {
  return Object.entries(tools).flatMap(([name, { run, dryRun = [] }]) =>
    [...new Set([run[0], dryRun[0]])].flatMap((program = ""): Finding[] => {
      if (!program.includes("/") || program.includes("{{")) return [];
      const file = resolve(configDir, program);
      const stats = statOf(file);
      if (stats?.isFile() && stats.mode & 0o111) return [];
      const [detail, fix] = stats?.isFile()
        ? [`${file} is not executable.`, "chmod +x it."]
        : [`There is no program at ${file}.`, `Create it, or correct \`tools.${name}\`.`];
      return [{ check: `Tool ${name}`, status: "fail", detail, fix }];
    }),
  );
}

/** Shows only a proxy's origin, since its URL may hold a password. */
export function checkProxy({ configDir }: Settings): Finding[] {
  const check = "Proxy";
  const inFile = readEnvironment(configDir, {});
  const set = (env: Environment, name: string) => env[name.toLowerCase()] || env[name];
  const exempt = set(process.env, "NO_PROXY");
  const findings = Object.entries({ HTTPS_PROXY: "https", HTTP_PROXY: "http" }).flatMap(([name, scheme]): Finding[] => {
    const proxy = proxyFor(`${scheme}://any.invalid`);
    const but = exempt ? `, except for ${exempt}` : "";
    if (proxy) return [{ check, status: "ok", detail: `${name} is ${new URL(proxy).origin}${but}.` }];
    if (!set(inFile, name) || set(process.env, name)) return [];
    return [
      {
        check,
        status: "warn",
        detail: `${name} is in .env, where it has no effect.`,
        fix: "Set it in the real environment.",
      },
    ];
  });
  if (set(process.env, "HTTPS_PROXY") || !(set(process.env, "HTTP_PROXY") || set(process.env, "ALL_PROXY")))
    return findings;
  const detail = "HTTPS_PROXY is not set, so chat platforms and hosted models are reached directly.";
  return [...findings, { check, status: "warn", detail, fix: "If they need the proxy, set HTTPS_PROXY." }];
}

export async function checkSandbox({ defaults, channels }: Settings): Promise<Finding[]> {
  const probe = await probeSandbox();
  if ([defaults, ...Object.values(channels)].some(({ sandbox }) => sandbox === "bubblewrap")) return [probe];
  const offer = probe.status === "ok" ? " `sandbox: bubblewrap` would work here." : "";
  return [{ check: probe.check, status: "ok", detail: `None: approved commands run as the bot's user.${offer}` }];
}

export function checkMedia({ defaults, channels, tools }: Settings): Finding[] {
  const check = "Video";
  const why = !tools.screenshot && [defaults, ...Object.values(channels)].some(namesScreenshot) && whyNoScreenshots();
  const fix = "Install ffmpeg and start the bot with DISPLAY set, or take `screenshot` out of the rules.";
  if (why) return [{ check, status: "warn", detail: `A rule names screenshot, but ${why}`, fix }];
  const detail = hasFfmpeg()
    ? "ffmpeg is installed."
    : "Without ffmpeg, videos are not seen and photos are not converted.";
  return [{ check, status: "ok", detail }];
}

export async function checkPort({ http: { host, port } }: Settings): Promise<Finding[]> {
  const check = "Port";
  const address = `${host.includes(":") ? `[${host}]` : host}:${port}`;
  const server = createServer();
  try {
    await once(server.listen(port, host), "listening");
    await once(server.close(), "close");
    return [{ check, status: "ok", detail: port === 0 ? "Any free one will be used." : `${address} is free.` }];
  } catch (error) {
    if (codeOf(error) !== "EADDRINUSE") {
      const fix = "Set http.host to an address of this machine, and http.port above 1023.";
      return [{ check, status: "fail", detail: `Cannot listen on ${address} (${messageOf(error)}).`, fix }];
    }
    // Checking a bot while it runs is normal, and no failure.
    const asking = { signal: AbortSignal.timeout(2000), redirect: "manual" } as const;
    const health = await fetch(`http://${address}/healthz`, asking).catch(() => undefined);
    return health?.ok
      ? [{ check, status: "warn", detail: `${address} is in use, perhaps by this bot.`, fix: "If not, set http.port." }]
      : [{ check, status: "fail", detail: `${address} is in use.`, fix: "Stop what uses it, or set http.port." }];
  }
}
