import { resolve } from "node:path";
import { SetupError } from "../base/errors.ts";
import { plural } from "../base/text.ts";
import { loadSettings } from "../settings/load.ts";
import { backUp } from "../store/backup.ts";

export async function run(options: { config?: string }, folder?: string): Promise<void> {
  const { dataDir, redis } = await loadSettings({ config: options.config, role: "reader" });
  if (redis) {
    throw new SetupError(
      "This bot keeps its state in Redis, which makes its own backups.",
      `Run \`redis-cli -u URL --rdb threadhand.rdb\`, then copy ${dataDir} for the workspaces.`,
    );
  }
  const target = resolve(folder ?? `threadhand-backup-${new Date().toISOString().replace(/[-:]|\.\d+/g, "")}`);
  const files = await backUp(dataDir, target);
  console.log(`Copied the store and ${plural(files, "file")} to ${target}`);
  console.log(`To restore it: stop the bot, move ${dataDir} away, and put this folder in its place.`);
  console.log("The config, its .env and any workspace outside dataDir are not in it.");
}
