// Loaded into every measured process, where it answers the benchmark's questions.
import { existsSync, readFileSync } from "node:fs";

const STATUS = "/proc/self/status";
let statements = 0;

/** On Linux, maxRSS starts from that of the parent. */
const peakKb = () =>
  existsSync(STATUS) ? Number(/VmHWM:\s*(\d+)/.exec(readFileSync(STATUS, "utf8"))[1]) : process.resourceUsage().maxRSS;

const COMMANDS = {
  read() {},
  collect: () => globalThis.gc(),
  async countStatements() {
    const { default: Database } = await import("libsql");
    const statement = Object.getPrototypeOf(new Database(":memory:").prepare("SELECT 1"));
    for (const name of ["get", "all", "run"]) {
      const original = statement[name];
      statement[name] = function (...values) {
        statements++;
        return original.apply(this, values);
      };
    }
  },
};

process.on("message", async (command) => {
  await COMMANDS[command]();
  const { user, system } = process.cpuUsage();
  const { rss, heapUsed } = process.memoryUsage();
  const memory = { rssMb: rss / 2 ** 20, heapMb: heapUsed / 2 ** 20, peakMb: peakKb() / 1024 };
  process.send({ cpuMs: (user + system) / 1000, ...memory, statements });
});
// Unlike a signal, this lets --cpu-prof write its file, and it also happens if the benchmark dies.
process.on("disconnect", () => process.exit());

// At Slack's pace, 10,000 runs would take over half an hour.
if (process.env.UNPACED) Object.assign((await import(process.env.UNPACED)).LIMITS, { rates: () => [], frameMs: 50 });
