// Drives `kerf acp` with the reference client, and prints what it accepts. Usage: node acp-client.mjs KERF IMAGE_BLOCK
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Readable, Writable } from "node:stream";
import { fileURLToPath } from "node:url";
import * as acp from "@agentclientprotocol/sdk";

const [program, image] = process.argv.slice(2);
const kerf = spawn(program, ["acp"], { stdio: ["pipe", "pipe", "inherit"] });
const exited = once(kerf, "exit");
const cwd = process.cwd();
const everything = fileURLToPath(new URL("node_modules/@modelcontextprotocol/server-everything/dist/index.js", import.meta.url));
const mcpServers = [{ name: "every", command: process.execPath, args: [everything, "stdio"], env: [{ name: "MARK", value: "from-the-editor" }] }];

let sawOutput;
const commandRuns = new Promise((resolve) => (sawOutput = resolve));

await acp
  .client({ name: "kerf-test" })
  .onNotification("session/update", ({ params: { update } }) => {
    const line = JSON.stringify(update);
    console.log("update", update.sessionUpdate, line);
    if (line.includes("ready-now")) sawOutput();
  })
  .onRequest("session/request_permission", ({ params }) => {
    console.log("question", params.toolCall.title);
    return { outcome: { outcome: "selected", optionId: params.options.find((o) => o.kind === "allow_once").optionId } };
  })
  .connectWith(acp.ndJsonStream(Writable.toWeb(kerf.stdin), Readable.toWeb(kerf.stdout)), async (agent) => {
    const hello = await agent.request("initialize", { protocolVersion: acp.PROTOCOL_VERSION, clientCapabilities: { session: { notices: {} } } });
    console.log("agent", hello.agentInfo.name);
    const { sessionId } = await agent.request("session/new", { cwd, mcpServers });
    const prompt = (text, ...more) => agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text }, ...more] });
    console.log("first turn", (await prompt("fix it", JSON.parse(image))).stopReason);

    const second = prompt("run it");
    await Promise.race([commandRuns, second]);
    await agent.notify("session/cancel", { sessionId });
    console.log("second turn", (await second).stopReason);

    await agent.request("session/set_mode", { sessionId, modeId: "plan" });
    await agent.request("session/close", { sessionId });
    console.log("listed", (await agent.request("session/list", { cwd })).sessions[0].title);
    await agent.request("session/load", { sessionId, cwd, mcpServers: [] });
  });

kerf.stdin.end();
console.log("exit", (await exited)[0]);
