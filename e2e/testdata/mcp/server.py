"""A server on the official Python SDK: server.py stdio, or server.py PORT [json] [login] [registration] [documents]."""

import os
import secrets
import subprocess
import sys
import time
from pathlib import Path

import uvicorn
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizationParams,
    OAuthAuthorizationServerProvider,
    RefreshToken,
    construct_redirect_uri,
)
from mcp.server.auth.routes import build_metadata
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from mcp.types import CallToolResult, TextContent
from pydantic import AnyHttpUrl, AnyUrl
from starlette.responses import JSONResponse
from starlette.routing import Route

PORT, *FEATURES = sys.argv[1:]


class Logins(OAuthAuthorizationServerProvider[AuthorizationCode, RefreshToken, AccessToken]):
    """Approves every request, and prints who made it. A code's access token has all but expired."""

    def __init__(self) -> None:
        callback = [AnyUrl(f"http://localhost:{os.environ.get('CALLBACK_PORT', '1')}/callback")]
        known = {"given-id": "given-secret", "https://example.com/kerf.json": None}
        self.clients = {
            name: OAuthClientInformationFull(
                client_id=name,
                client_secret=secret,
                redirect_uris=callback,
                token_endpoint_auth_method="client_secret_post" if secret else "none",
            )
            for name, secret in known.items()
        }
        self.codes: dict[str, AuthorizationCode] = {}
        self.access: dict[str, AccessToken] = {}
        self.refresh: dict[str, RefreshToken] = {}

    async def get_client(self, client_id: str) -> OAuthClientInformationFull | None:
        return self.clients.get(client_id)

    async def register_client(self, client_info: OAuthClientInformationFull) -> None:
        print("registered", flush=True)
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client: OAuthClientInformationFull, params: AuthorizationParams) -> str:
        print("authorized", client.client_id, flush=True)
        code = AuthorizationCode(
            code=secrets.token_hex(),
            scopes=[],
            expires_at=time.time() + 600,
            client_id=client.client_id,
            **params.model_dump(exclude={"state", "scopes"}),
        )
        self.codes[code.code] = code
        return construct_redirect_uri(str(params.redirect_uri), code=code.code, state=params.state)

    async def load_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: str
    ) -> AuthorizationCode | None:
        return self.codes.pop(authorization_code, None)

    async def exchange_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: AuthorizationCode
    ) -> OAuthToken:
        return self.issue(client, authorization_code.resource, lifetime=1)

    async def load_refresh_token(self, client: OAuthClientInformationFull, refresh_token: str) -> RefreshToken | None:
        return self.refresh.pop(refresh_token, None)

    async def exchange_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: RefreshToken, scopes: list[str]
    ) -> OAuthToken:
        print("refreshed", flush=True)
        return self.issue(client, refresh_token.resource, lifetime=3600)

    async def load_access_token(self, token: str) -> AccessToken | None:
        return self.access.get(token)

    async def revoke_token(self, token: AccessToken | RefreshToken) -> None:
        self.access.pop(token.token, None)

    def issue(self, client: OAuthClientInformationFull, resource: str | None, lifetime: int) -> OAuthToken:
        access = AccessToken(token=secrets.token_hex(), client_id=client.client_id, scopes=[], resource=resource)
        refresh = RefreshToken(token=secrets.token_hex(), client_id=client.client_id, scopes=[], resource=resource)
        self.access[access.token] = access
        self.refresh[refresh.token] = refresh
        return OAuthToken(access_token=access.token, refresh_token=refresh.token, expires_in=lifetime)


auth = None
if "login" in FEATURES:
    auth = AuthSettings(
        issuer_url=AnyHttpUrl(f"http://127.0.0.1:{PORT}"),
        resource_server_url=AnyHttpUrl(f"http://127.0.0.1:{PORT}/mcp"),
        validate_token_resource=True,
        client_registration_options=ClientRegistrationOptions(enabled="registration" in FEATURES),
    )
server: MCPServer[None] = MCPServer("shop", auth=auth, auth_server_provider=Logins() if auth else None)


@server.tool()
def echo(message: str) -> str:
    """Say the message back."""
    return f"Echo: {message}"


@server.tool()
def rows() -> CallToolResult:
    """Give a summary as text, and the data only in the structured part."""
    found = {"rows": [{"id": 9007199254740993, "name": "<Ada>"}, {"id": 2, "name": "Zoë"}]}
    return CallToolResult(content=[TextContent(type="text", text="2 rows.")], structured_content=found)


@server.tool()
def prices() -> list[dict[str, int]]:
    """Give data that the SDK sends in both forms."""
    return [{"pear": 3, "apple": 2}, {"plum": 5}]


@server.tool(structured_output=False)
def flood() -> str:
    """Give more than a message may hold."""
    return "x" * (20 << 20)


@server.tool()
def place() -> str:
    """Say where the server runs, and start a process that leaves its session."""
    helper = subprocess.Popen(["sleep", "600"], start_new_session=True, env={"PATH": os.environ["PATH"]})
    Path("helper.pid").write_text(str(helper.pid))
    return f"in {Path.cwd()}"


@server.prompt()
def release(version: str) -> str:
    """Write the steps of a release."""
    return f"Release {version} under the name of a lighthouse."


if PORT == "stdio":
    server.run()
else:
    app = server.streamable_http_app(json_response="json" in FEATURES)
    if auth and "documents" in FEATURES:  # the SDK's own login does not announce that it takes them
        metadata = build_metadata(auth.issuer_url, None, ClientRegistrationOptions(enabled=True), RevocationOptions())
        metadata.client_id_metadata_document_supported = True
        answer = JSONResponse(metadata.model_dump(mode="json", exclude_none=True))
        app.router.routes.insert(0, Route("/.well-known/oauth-authorization-server", answer))
    uvicorn.run(app, port=int(PORT), log_level="warning")
