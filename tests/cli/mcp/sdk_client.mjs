// Drives saga with the official TypeScript client, which holds each reply to its output schema.
// Arguments: the folder that the SDK is installed in, and the saga program.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";

const [folder, command] = process.argv.slice(2);
const require = createRequire(resolve(folder, "index.js"));
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

const client = new Client({ name: "test", version: "1" });
const args = ["mcp", "--toolsets", "git,data"];
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
await client.listTools();

/**
 * @param {string} name
 * @param {object} args
 */
async function call(name, args) {
  const result = await client.callTool({ name, arguments: args });
  assert(!result.isError, JSON.stringify(result));
  return result.structuredContent;
}

await call("plan", { story: { id: "cart", title: "Cart" } });
for (const [id, after] of [["one", []], ["two", ["one"]]]) {
  await call("plan", { task: { story: "cart", id, subject: id, after, verify: `test -f ${id}` } });
}
while ((await call("ready", {})).tasks.length > 0) {
  const { task } = await call("claim", {});
  const ref = `cart/${task.id}`;
  assert((await client.callTool({ name: "done", arguments: { ref } })).isError);
  writeFileSync(task.id, "done\n");
  await call("done", { ref, commit: true });
}
assert.equal((await call("git_origin", { path: "two", line: 1 })).tasks[0].id, "two");

await client.listResourceTemplates();
const { resources } = await client.listResources();
const { uri } = resources.find((/** @type {{name: string}} */ { name }) => name === "stories/cart");
const { contents } = await client.readResource({ uri });
assert.equal(JSON.parse(contents[0].text).story.done, 2);

const note = { type: "research", title: "Totals", body: "Round each line." };
const { artifact } = await call("artifact", { new: note });
assert.equal((await call("search", { query: "round" })).hits[0].ref, artifact.id);
assert.match((await call("artifact", { show: { ref: artifact.id } })).body, /Round each line/);
assert.equal((await call("artifact", { list: {} })).artifacts.length, 1);

assert.equal((await client.listPrompts()).prompts.length, 7);
const { messages } = await client.getPrompt({ name: "planning", arguments: { goal: "Sell tea" } });
assert.match(messages[0].content.text, /Sell tea/);
await client.close();
