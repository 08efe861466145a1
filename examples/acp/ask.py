"""Gives Kerf one task in the current folder, and prints its answer: python ask.py TASK"""

import asyncio
import os
import sys
from pathlib import Path
from typing import cast

import acp
from acp import schema


class Client:
    """Prints what the model says, and refuses each call that needs approval."""

    async def session_update(self, session_id: str, update: object, **_: object) -> None:
        if isinstance(update, schema.AgentMessageChunk) and isinstance(update.content, schema.TextContentBlock):
            print(update.content.text, end="", flush=True)
        elif isinstance(update, schema.ToolCallStart):
            print(f"> {update.title}", file=sys.stderr)

    async def request_permission(
        self, session_id: str, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: object
    ) -> schema.RequestPermissionResponse:
        print(f"refused: {tool_call.title}", file=sys.stderr)
        choice = next(option for option in options if option.kind == "reject_once")
        outcome = schema.AllowedOutcome(outcome="selected", option_id=choice.option_id)
        return schema.RequestPermissionResponse(outcome=outcome)


async def ask(task: str) -> str:
    """Runs one turn, and returns why it stopped."""
    client = cast(acp.Client, Client())  # Kerf calls the other methods only if the client offers them
    # The SDK passes on few variables by itself, and Kerf needs its key.
    async with acp.spawn_agent_process(client, "kerf", "acp", env=os.environ) as (kerf, _):
        await kerf.initialize(protocol_version=acp.PROTOCOL_VERSION)
        session = await kerf.new_session(cwd=str(Path.cwd()), mcp_servers=[])
        message = schema.TextContentBlock(type="text", text=task)
        answer = await kerf.prompt(session_id=session.session_id, prompt=[message])
        print()
        return answer.stop_reason


if __name__ == "__main__":
    reason = asyncio.run(ask(" ".join(sys.argv[1:])))
    sys.exit(None if reason == "end_turn" else f"stopped: {reason}")
