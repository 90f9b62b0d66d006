import { posix } from "node:path";
import { foldPath } from "../base/paths.ts";
import type { Workspace } from "./workspace.ts";

/** Holds the bot's copies of files that may be read only with approval. The name makes the copies need it too. */
export const SECRETS_FOLDER = ".secrets";

const anyOf = (...sources: string[]) => new RegExp(`(?:^|/)(?:${sources.join("|")})(?:/|$)`, "i");

const SECRET = anyOf(
  String.raw`\.env(?:[.-][^/]*)?|[^/]*\.env|\.envrc|\.dev\.vars`,
  String.raw`\.(?:secrets|ssh|aws|gnupg|kube|azure)|\.docker/config\.json|\.config/(?:gcloud|gh)|proc/[^/]+/environ`,
  String.raw`\.(?:netrc|npmrc|pypirc|pgpass|my\.cnf|htpasswd|git-credentials|vault-token)`,
  String.raw`id_(?:rsa|dsa|ecdsa|ed25519)|kubeconfig|[^/]*\.(?:pem|key|p12|pfx|jks|keystore|tfstate(?:\.backup)?)$`,
  String.raw`credentials$|(?:credentials|secrets?)\.(?:json|ya?ml|toml)`,
);
const TEMPLATE = /(^|\/)\.env\.(example|sample|template|dist)$/i;

const RUNS_PROGRAMS = anyOf(
  String.raw`\.(?:git|gitconfig|gitmodules|gitattributes|husky|githooks|vscode|idea|ripgreprc)`,
  String.raw`\.(?:profile|bashrc|bash_(?:profile|login|logout|aliases)|zshrc|zshenv|zprofile|zlogin|config/fish)`,
  String.raw`\.(?:gemini|qwen|claude|codex|opencode|mcp\.json)|opencode\.jsonc?`,
  String.raw`\.github/workflows|\.gitlab-ci\.yml`,
);
const INSTRUCTIONS = anyOf(String.raw`(?:AGENTS|SOUL|PROFILE|BOOTSTRAP|SKILL)\.md`);

/** The folders of saved files. Earlier releases saved a copy of `.env` there as `env`, which is still a secret. */
const SAVED_COPY = /^(?:attachments|tool-output)\/[^/]+\/(?=[^/]+$)/;

const GIT_CONFIG = /(?:^|\/)(?:[^/]*\.git\/(?:.+\/)?config(?:\.worktree)?|\.gitconfig|\.gitmodules)$/;
/** A token may stand in the place of the user's name, so any login in a web address counts. */
const GIT_LOGIN =
  /https?:\/\/[^/\s]{1,4096}@|:\/\/[^/\s:]{0,256}:[^/\s]{1,4096}@|^[ \t]*(?:extraheader|\w{0,20}(?:pass|password|token))[ \t]*=/im;
const GIT_CONFIG_BYTES = 2 ** 20;

/** Why reading this workspace path needs a person, if its name says so. */
export function readCaution(relativePath: string): string | undefined {
  const path = foldPath(relativePath);
  const isSecret = [path, path.replace(SAVED_COPY, ".")].some((name) => SECRET.test(name.replace(TEMPLATE, "")));
  return isSecret ? `${relativePath} may hold secrets.` : undefined;
}

/** Why reading this file needs a person, if it does. Most git configs hold no secret, so those are judged by content. */
export async function fileCaution(workspace: Workspace, relativePath: string): Promise<string | undefined> {
  if (!GIT_CONFIG.test(foldPath(relativePath))) return readCaution(relativePath);
  const disk = await workspace.disk();
  // A worktree has its repository's config.
  const shared = relativePath === ".git/config" && disk.worktree && `${disk.worktree.common}/config`;
  const [file] = await disk.locate([shared || posix.join(disk.root, relativePath)], GIT_CONFIG_BYTES).catch(() => []);
  const holdsLogin = file?.targetKind === "file" && (file.text === undefined || GIT_LOGIN.test(file.text));
  return holdsLogin ? `${relativePath} holds a password or token.` : readCaution(relativePath);
}

/** Why changing this workspace path needs a person, if it does. */
export function writeCaution(relativePath: string): string | undefined {
  const path = foldPath(relativePath);
  if (RUNS_PROGRAMS.test(path)) return `${relativePath} can make other tools run programs.`;
  if (INSTRUCTIONS.test(path)) return `${relativePath} holds instructions for the agent.`;
  return readCaution(relativePath);
}
