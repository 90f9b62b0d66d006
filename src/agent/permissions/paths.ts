const anyOf = (...sources: string[]) => new RegExp(`(?:^|/)(?:${sources.join("|")})(?:/|$)`, "i");

const SECRET = anyOf(
  String.raw`\.env(?:[.-][^/]*)?|[^/]*\.env|\.envrc|\.dev\.vars`,
  String.raw`\.(?:ssh|aws|gnupg|kube|azure)|\.docker/config\.json|\.config/(?:gcloud|gh)|proc/[^/]+/environ`,
  String.raw`\.(?:netrc|npmrc|pypirc|pgpass|my\.cnf|htpasswd|git-credentials|vault-token)`,
  String.raw`id_(?:rsa|dsa|ecdsa|ed25519)|kubeconfig|[^/]*\.(?:pem|key|p12|pfx|jks|keystore|tfstate(?:\.backup)?)$`,
  String.raw`credentials$|(?:credentials|secrets?)\.(?:json|ya?ml|toml)`,
);
const TEMPLATE = /(^|\/)\.env\.(example|sample|template|dist)$/i;

const RUNS_PROGRAMS = anyOf(
  String.raw`\.(?:git|gitconfig|gitmodules|gitattributes|husky|githooks|vscode|idea|ripgreprc)`,
  String.raw`\.(?:profile|bashrc|bash_(?:profile|login|logout|aliases)|zshrc|zshenv|zprofile|zlogin|config/fish)`,
  String.raw`\.github/workflows|\.gitlab-ci\.yml`,
);
const INSTRUCTIONS = anyOf(String.raw`(?:AGENTS|SOUL|PROFILE|BOOTSTRAP|SKILL)\.md`);

/** Why reading this workspace path needs a person, if it does. */
export const readCaution = (relativePath: string): string | undefined =>
  SECRET.test(relativePath.replace(TEMPLATE, "")) ? `${relativePath} may hold secrets.` : undefined;

/** Why changing this workspace path needs a person, if it does. */
export function writeCaution(relativePath: string): string | undefined {
  if (RUNS_PROGRAMS.test(relativePath)) return `${relativePath} can make other tools run programs.`;
  if (INSTRUCTIONS.test(relativePath)) return `${relativePath} holds instructions for the agent.`;
  return readCaution(relativePath);
}
