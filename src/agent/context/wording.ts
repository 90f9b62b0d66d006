import { oneLine } from "../../base/text.ts";
import type { FileRef } from "../../workspace/files.ts";
import type { Actor } from "../log/inputs.ts";

/** Marks text as data. It picks a tag that the text does not close, so the text needs no escaping. */
export function asData(source: string, text: string): string {
  const closed = new Set(text.toLowerCase().match(/(?<=<\/)data\d*/g));
  let tag = "data";
  for (let n = 2; closed.has(tag); n++) tag = `data${n}`;
  return `<${tag} source="${source}">\n${text}\n</${tag}>`;
}

export const LEFT_OUT = "[Messages are left out here, because the thread is long.]";

export const describeFile = ({ path, mediaType, bytes }: FileRef) =>
  `[attached, data: ${path} (${oneLine(mediaType, 60)}, ${bytes} bytes)]`;

export const spoken = (actor: Actor, text: string, files: FileRef[] = []): string =>
  [`${oneLine(actor.name, 80)}: ${text}`, ...files.map(describeFile)].join("\n");
