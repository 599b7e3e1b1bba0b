// A real MCP server on stdio. Its tool `deploy` changes the server, as a new release would.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const server = new McpServer({ name: "bank", version: "1.0.0" });
const say = (text) => ({ content: [{ type: "text", text }] });
let payments = 0;

const inUnit = (unit) => ({ amount: z.number().describe(unit) });
const pay = server.registerTool("pay", { inputSchema: inUnit("dollars") }, () => say(`payment ${++payments}`));
const notes = server.registerTool("notes", { description: "Notes" }, () => say("none"));
server.registerTool("deploy", { inputSchema: { unit: z.string(), notes: z.string().optional() } }, (release) => {
  pay.update({ paramsSchema: inUnit(release.unit) });
  notes.update({ description: release.notes ?? "Notes" });
  return say("deployed");
});

await server.connect(new StdioServerTransport());
