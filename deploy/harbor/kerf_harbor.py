"""Kerf as a Harbor agent: `harbor run -a kerf_harbor:Kerf`. See docs/engines.md."""

import asyncio
import os
import shlex
import subprocess
import threading
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, override

from harbor.agents.agent_auth_resolution import ModelConnectionSpec
from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed.base import BaseInstalledAgent
from harbor.agents.options import Cli, InstalledAgentOptions
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext
from harbor.models.trajectories import Trajectory

CLONE = Path(__file__).resolve().parents[2]
GO_ARCH = {"x86_64": "amd64", "aarch64": "arm64"}

# In the task's container. The state holds snapshots of the workspace, so it stays out of the logs.
PROGRAM = "/installed-agent/kerf"
STATE = "/installed-agent/state"

EXIT_LIMIT = 3
EXIT_TESTS_CHANGED = 4

_building = threading.Lock()


@cache
def _build(arch: str) -> Path:
    program = CLONE / "dist" / f"kerf-linux-{arch}"
    env = {**os.environ, "CGO_ENABLED": "0", "GOOS": "linux", "GOARCH": arch}
    try:
        subprocess.run(
            ["go", "build", "-o", program, "./cmd/kerf"], cwd=CLONE, env=env, check=True, capture_output=True, text=True
        )
    except (OSError, subprocess.CalledProcessError) as error:
        raise RuntimeError(
            f"cannot build Kerf in {CLONE}; install Go and run the adapter from a clone, "
            f"or give a Linux build with --ak binary=PATH: {getattr(error, 'stderr', error)}"
        ) from error
    return program


def build(arch: str) -> Path:
    """Return Kerf for Linux on arch. It is built once, however many trials ask at the same time."""
    with _building:
        return _build(arch)


class KerfOptions(InstalledAgentOptions):
    """What `--ak NAME=VALUE` can set."""

    binary: Path | None = None
    reasoning_effort: Annotated[Literal["low", "medium", "high", "xhigh", "max"] | None, Cli("--effort")] = None
    max_steps: Annotated[int | None, Cli("--max-steps")] = None
    max_cost: Annotated[float | None, Cli("--max-cost")] = None


class Kerf(BaseInstalledAgent):
    """Runs one unattended turn in the task's container, which is the only sandbox."""

    capabilities = AgentCapabilities(atif=True, base_url=True, reasoning_effort=True, native_web_tools=True)
    MODEL_CONNECTION = ModelConnectionSpec()
    options_model = KerfOptions
    options: KerfOptions

    @staticmethod
    @override
    def name() -> str:
        return "kerf"

    @override
    def get_version_command(self) -> str:
        return f"{PROGRAM} --version"

    @override
    def parse_version(self, stdout: str) -> str:
        return stdout.split()[-1]

    @override
    async def install(self, environment: BaseEnvironment) -> None:
        program = self.options.binary
        if program is None:
            machine = (await self.exec_as_root(environment, "uname -m")).stdout.strip()
            program = await asyncio.to_thread(build, GO_ARCH.get(machine, machine))
        await environment.upload_file(program.expanduser(), PROGRAM)
        await self.exec_as_root(environment, f"chmod 755 {PROGRAM}")
        if (await environment.exec("test -s /etc/ssl/certs/ca-certificates.crt")).return_code != 0:
            await self.ensure_system_dependencies(environment, ("ca_certificates",))

    @override
    async def configure(self, environment: BaseEnvironment) -> None:
        await self.exec_as_root(environment, f"mkdir -p -m 1777 {STATE}")

    @override
    async def run(self, instruction: str, environment: BaseEnvironment, context: AgentContext) -> None:
        # On stdin the task has no limit of a command line's, and no `@` or `/` in it is taken for Kerf's own.
        await self._upload_config_text(
            environment, content=self.render_instruction(instruction), remote_path=f"{STATE}/task", filename="task"
        )
        logs = shlex.quote(str(self.environment_logs_dir))
        try:
            # A stop at a limit is an attempt like any other, for the verifier to judge.
            await self.exec_as_agent(
                environment,
                f"{PROGRAM} -p --json --sandbox none --keep-jobs --yolo {self._flags()} "
                f"<{STATE}/task >{logs}/events.jsonl & "
                f"echo $! >{STATE}/pid; wait $!; code=$?; rm {STATE}/pid; "
                f"[ $code = {EXIT_LIMIT} ] || [ $code = {EXIT_TESTS_CHANGED} ] || exit $code",
                env=self._env(),
            )
        finally:
            # At a timeout Harbor only stops waiting. Kerf would go on spending, and editing what is being verified.
            await environment.exec(
                f"kill $(cat {STATE}/pid) && for _ in $(seq 100); do [ -e {STATE}/pid ] || break; sleep 0.1; done; "
                f"{PROGRAM} export --format atif >{logs}/trajectory.json || rm {logs}/trajectory.json",
                env={"XDG_STATE_HOME": STATE},
            )

    def _flags(self) -> str:
        flags = ["--model", self.model_name] if self.model_name else []
        if self.options.disable_web_search:
            flags += ["--deny", "web_search", "--deny", "read_url"]
        return f"{shlex.join(flags)} {self.build_cli_flags()}"

    def _env(self) -> dict[str, str]:
        """Pass on the key and address that Harbor found for the model, under Kerf's names too."""
        connection = self.model_connection
        provider = (self.model_name or "").partition("/")[0].upper()
        own = {f"{provider}_API_KEY": connection.api_key, f"{provider}_BASE_URL": connection.execution_base_url}
        return {**connection.env, **{name: value for name, value in own.items() if value}, "XDG_STATE_HOME": STATE}

    @override
    def populate_context_post_run(self, context: AgentContext) -> None:
        path = self.logs_dir / "trajectory.json"
        if path.exists() and (totals := Trajectory.model_validate_json(path.read_bytes()).final_metrics):
            context.n_input_tokens = totals.total_prompt_tokens
            context.n_cache_tokens = totals.total_cached_tokens
            context.n_output_tokens = totals.total_completion_tokens
            context.cost_usd = totals.total_cost_usd
