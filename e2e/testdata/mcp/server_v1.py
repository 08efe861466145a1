"""A server on version 1 of the official Python SDK: server_v1.py PORT."""

import sys

from mcp.server.fastmcp import FastMCP

server = FastMCP("shop", port=int(sys.argv[1]))


@server.tool()
def echo(message: str) -> str:
    """Say the message back."""
    return f"Echo: {message}"


server.run("streamable-http")
