import type { Progress } from "@modelcontextprotocol/client";
import { oneLine } from "../../../base/text.ts";
import type { ToolContext } from "../tool.ts";

const MESSAGE_CHARS = 100;

/** Hands each of a server's reports to the call's progress as one line, such as "40% Copying rows". */
export const progressListener =
  ({ progress: show, redactor }: Pick<ToolContext, "progress" | "redactor">) =>
  ({ progress, total, message = "" }: Progress): void => {
    const said = oneLine(redactor.text(message), MESSAGE_CHARS);
    const share = total && progress >= 0 && progress <= total ? `${Math.floor((100 * progress) / total)}%` : "";
    show?.(`${[share, said].filter(Boolean).join(" ") || `${progress} done`}\n`);
  };
