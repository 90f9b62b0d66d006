/** Servers that the operator has listed. */
export interface HostPattern {
  /** As in a URL. With "*." in front, it stands for every name below the rest. */
  name: string;
  port: number | "*";
}

const HOST = /^((?:\*\.)?[a-z\d_-]+(?:\.[a-z\d_-]+)*|\[[a-f\d:]+\])(?::(\d{1,5}|\*))?$/;

/** Reads `name` or `name:port`. */
export function hostPatternOf(written: string, usualPort = 443): HostPattern | undefined {
  const [, name, port = usualPort] = HOST.exec(written.toLowerCase()) ?? [];
  if (!name || Number(port) > 65_535) return undefined;
  return { name, port: port === "*" ? port : Number(port) };
}

export const admits = ({ name, port }: HostPattern, host: string, hostPort: number): boolean =>
  (port === "*" || port === hostPort) && (name.startsWith("*.") ? host.endsWith(name.slice(1)) : host === name);
