/** An MCP tool is named SERVER__TOOL, and the config lets no other name have two underscores in a row. */
export const isMcpTool = (name: string): boolean => name.includes("__");
