import { chartTool } from "./chart/tool.ts";
import { globTool } from "./files/glob.ts";
import { grepTool } from "./files/grep.ts";
import { readFileTool } from "./files/read.ts";
import { sendFileTool, viewImageTool } from "./files/share.ts";
import { editFileTool, writeFileTool } from "./files/write.ts";
import { screenshotTool } from "./media/screenshot.ts";
import { viewVideoTool } from "./media/view-video.ts";
import { readChatTools } from "./read-chat.ts";
import { type ShellOptions, shellTool } from "./shell.ts";
import { currentTimeTool } from "./time.ts";
import type { Tool } from "./tool.ts";
import { webFetchTool } from "./web/fetch.ts";

interface Options {
  /** Whether the model sees images. */
  vision: boolean;
  /** Whether a model is set that transcribes. */
  transcribes?: boolean;
  screenshots?: boolean;
  uploadBytes: number;
  shell: ShellOptions;
  inspect?: string[];
}

/** The tools that every channel has. A new built-in tool goes into this list. */
export const builtInTools = ({
  vision,
  transcribes = false,
  screenshots,
  uploadBytes,
  shell,
  inspect,
}: Options): Tool[] => [
  readFileTool,
  writeFileTool,
  editFileTool,
  grepTool,
  globTool,
  ...(vision ? [viewImageTool, viewVideoTool(transcribes)] : []),
  ...(screenshots ? [screenshotTool()] : []),
  sendFileTool(uploadBytes),
  ...(uploadBytes > 0 ? [chartTool(uploadBytes)] : []),
  webFetchTool({ inspect }),
  currentTimeTool,
  shellTool(shell, inspect),
];

const ALL: Options = {
  vision: true,
  screenshots: true,
  uploadBytes: 1,
  shell: { sandbox: "none", network: true, timeoutMs: 0, maxBytes: 0 },
};

/**
 * The names that no tool, server or agent of the team may take. The list never grows, since that would refuse configs
 * that work: a team's tool takes the place of any other built-in one of its name.
 */
export const RESERVED_TOOLS =
  `read_file write_file edit_file grep glob view_image send_file web_fetch current_time shell
  ask_user delegate todo load_skill load_tools memory_save memory_search usage submit schedule_add`.split(/\s+/);

export const BUILT_IN_TOOLS = [
  ...builtInTools(ALL).map(({ name }) => name),
  ...readChatTools.map(({ name }) => name),
  // These are made by the features that they belong to.
  ..."ask_user notify timeline delegate todo load_skill load_tools memory_save memory_search search_threads usage submit schedule_add follow_up model.switch runbook.wait".split(
    " ",
  ),
];
