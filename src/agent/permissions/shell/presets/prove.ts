import { join, resolve } from "node:path";
import { isInside } from "../../../../base/paths.ts";
import { presetNamesIn } from "../../inspect/settings.ts";
import { urlPatternsOf } from "../../inspect/urls.ts";
import type { Argument } from "../options.ts";
import { type PathTracer, Unproven, upFrom } from "../path-tracer.ts";
import { PRESET_PROGRAMS } from "./presets.ts";

/** The preset that knows this program, if `inspect` names it. */
export function presetFor(program: string, inspect: string[]) {
  const known = PRESET_PROGRAMS.get(program);
  return known && presetNamesIn(inspect).some((name) => name === known.preset) ? known : undefined;
}

/** Throws, with the reason, unless a preset passes these arguments. */
export async function provePreset(
  tracer: PathTracer,
  folder: string,
  { program, preset, check }: NonNullable<ReturnType<typeof presetFor>>,
  args: Argument[],
  inspect: string[],
): Promise<void> {
  const { disk, root } = tracer;
  async function findsFile(names: string[]) {
    tracer.seen.needsAbsence = true;
    const paths = upFrom(resolve(root, folder)).flatMap((each) => names.map((name) => join(each, name)));
    return (await disk.locate(paths)).some(({ targetKind }) => targetKind);
  }
  const readsAs = (plain: string[]) => {
    tracer.seen.aliases = [...(tracer.seen.aliases ?? []), [program, ...plain].join(" ")];
  };
  async function objection() {
    const [home] = await disk.locate([disk.home]);
    // A kubeconfig or a .curlrc there could make the program do anything.
    if (isInside(home?.target ?? disk.home, root)) return "the home folder, with its settings, is in the workspace";
    if (args.some(({ globbed }) => globbed)) return "a wildcard in it matches files, so it needs quotes";
    const values = args.map(({ value }) => value);
    return check(values, { urls: urlPatternsOf(inspect), findsFile, readsAs });
  }
  const reason = await objection();
  if (reason) tracer.seen.objection = `The ${preset} preset does not pass it: ${reason}.`;
  if (reason) throw new Unproven();
  tracer.seen.preset = preset;
}
