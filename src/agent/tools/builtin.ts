import { createRedactor, type Redactor } from "../../base/redact.ts";
import { globTool } from "./files/glob.ts";
import { grepTool } from "./files/grep.ts";
import { readFileTool } from "./files/read.ts";
import { sendFileTool, viewImageTool } from "./files/share.ts";
import { editFileTool, writeFileTool } from "./files/write.ts";
import { currentTimeTool } from "./time.ts";
import type { Tool } from "./tool.ts";
import { webFetchTool } from "./web/fetch.ts";

interface Options {
  /** Whether the model sees images. */
  vision: boolean;
  uploadBytes: number;
  /** It knows the secrets that must not be sent or overwritten. */
  redactor?: Redactor;
}

export const workspaceTools = ({ vision, uploadBytes, redactor = createRedactor([]) }: Options): Tool[] => [
  readFileTool,
  writeFileTool(redactor),
  editFileTool(redactor),
  grepTool,
  globTool,
  ...(vision ? [viewImageTool] : []),
  sendFileTool(uploadBytes, redactor),
  webFetchTool(),
  currentTimeTool,
];
