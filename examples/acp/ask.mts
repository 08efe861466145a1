// Gives Kerf one task in the current folder, and prints its answer: npx tsx ask.mts TASK
import { spawn } from "node:child_process";
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";

function show(update: acp.SessionUpdate): void {
  if (update.sessionUpdate === "agent_message_chunk" && update.content.type === "text") {
    process.stdout.write(update.content.text);
  } else if (update.sessionUpdate === "tool_call") {
    console.error(`> ${update.title}`);
  }
}

/** Answers no to a call that needs approval. */
function refuse({ toolCall, options }: acp.RequestPermissionRequest): acp.RequestPermissionResponse {
  console.error(`refused: ${toolCall.title}`);
  const choice = options.find((option) => option.kind === "reject_once");
  return { outcome: choice ? { outcome: "selected", optionId: choice.optionId } : { outcome: "cancelled" } };
}

/** Runs one turn, and returns why it stopped. */
async function ask(task: string): Promise<acp.StopReason> {
  const kerf = spawn("kerf", ["acp"], { stdio: ["pipe", "pipe", "inherit"] });
  const output = Readable.toWeb(kerf.stdout) as ReadableStream<Uint8Array>;
  try {
    return await acp
      .client({ name: "ask" })
      .onNotification("session/update", ({ params }) => show(params.update))
      .onRequest("session/request_permission", ({ params }) => refuse(params))
      .connectWith(acp.ndJsonStream(Writable.toWeb(kerf.stdin), output), async (agent) => {
        await agent.request("initialize", { protocolVersion: acp.PROTOCOL_VERSION });
        const { sessionId } = await agent.request("session/new", { cwd: process.cwd(), mcpServers: [] });
        const answer = await agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text: task }] });
        console.log();
        return answer.stopReason;
      });
  } finally {
    kerf.stdin.end(); // which ends Kerf
  }
}

const reason = await ask(process.argv.slice(2).join(" "));
if (reason !== "end_turn") {
  console.error(`stopped: ${reason}`);
  process.exitCode = 1;
}
