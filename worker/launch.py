"""Lays out a turn's folders and its environment, which is built from nothing."""

from pathlib import Path

from drew.config import Config
from drew.errors import DrewError
from drew.frame import mount_variable
from drew.paths import SOCKET_VOLUME_PATH, socket_volume
from drew.prices import model_id
from drew.turn import TurnSpec
from worker.runtime import open_to_worker
from worker.sandbox import Launch, Mount
from worker.workspace import Workspace, remove_tree

_UNATTENDED = {
    "GH_TELEMETRY": "false",
    "GH_NO_UPDATE_NOTIFIER": "1",
    "GH_PROMPT_DISABLED": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_EDITOR": "true",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
}


def lay_out(spec: TurnSpec, workspace: Workspace, config: Config) -> None:
    remove_tree(workspace.live)
    given, out = workspace.given(spec.turn.number), workspace.out(spec.turn.number)
    for folder in (
        workspace.checkout,
        workspace.claude,
        workspace.home,
        workspace.saved,
        workspace.attachments,
        given,
        out,
        workspace.outbox(spec.turn.number),
    ):
        folder.mkdir(parents=True, exist_ok=True)
    (given / "frame.md").write_bytes(spec.frame.encode())
    (given / "message.md").write_bytes(spec.message.encode())
    (given / "limit_s").write_text(
        str(spec.timeout_s + (config.worker_timeout_s if config.repo(spec.repo).setup else 0))
    )
    if mcp_config := config.profile(spec.profile).mcp_config:
        try:
            (given / "mcp.json").write_bytes(Path(mcp_config).read_bytes())
        except (FileNotFoundError, PermissionError):
            raise DrewError(f"`profiles.{spec.profile}.mcp_config` ({mcp_config}) cannot be read.") from None
    for folder in (given, workspace.saved, workspace.attachments):
        open_to_worker(folder)


def launch_for(
    spec: TurnSpec, workspace: Workspace, config: Config, runtime: Path, gateway: Path, token: str
) -> Launch:
    repo, profile = config.repo(spec.repo), config.profile(spec.profile)
    given, out = workspace.given(spec.turn.number), workspace.out(spec.turn.number)
    return Launch(
        turn=spec.turn,
        repo=repo,
        workdir=workspace.checkout,
        entrypoint=runtime / ("rehearse.py" if spec.rehearsal else "entrypoint.py"),
        mounts=(
            Mount(workspace.checkout, "/workspace", writable=True),
            Mount(workspace.claude, "/drew/claude", writable=True),
            Mount(workspace.home, "/home/drew", writable=True),
            Mount(out, "/drew/out", writable=True),
            Mount(workspace.outbox(spec.turn.number), "/drew/outbox", writable=True),
            Mount(workspace.attachments, "/drew/attachments"),
            Mount(given, "/drew/in"),
            Mount(workspace.saved, "/drew/saved"),
            Mount(runtime, "/drew/runtime"),
            # The folder, because a restarted engine makes new sockets in it.
            Mount(SOCKET_VOLUME_PATH if socket_volume() else gateway, "/drew/gateway"),
            *(Mount(Path(source), f"/mnt/{name}") for name, source in profile.mounts.items()),
        ),
        env={
            "LANG": "C.UTF-8",
            **_UNATTENDED,
            **profile.env,
            "DREW_TURN_TOKEN": token,
            "DREW_SESSION_ID": spec.session_id,
            "DREW_SESSION_RESUME": "1" if spec.resume else "0",
            "DREW_CAPABILITY": spec.capability,
            "DREW_WRITE_SET": spec.write_set,
            "DREW_BRANCH": spec.branch,
            "DREW_SETUP": repo.setup,
            "DREW_SETUP_TIMEOUT_S": str(config.worker_timeout_s),
            "GH_REPO": repo.name,
            "DREW_REMOTE": f"{config.github.web_url}/{repo.name}.git",
            "DREW_MODEL": profile.model or config.model.name,
            "DREW_MODEL_ID": model_id(profile.model or config.model.name),
            "DREW_TIMEOUT_S": str(spec.timeout_s),
            # The CLI refuses a budget of zero.
            "DREW_BUDGET_USD": f"{max(spec.budget_usd, 1e-6):.6f}",
        },
        path_env={
            "HOME": workspace.home,
            "CLAUDE_CONFIG_DIR": workspace.claude,
            "DREW_SYSTEM_PROMPT_FILE": given / "frame.md",
            "DREW_MESSAGE_FILE": given / "message.md",
            "DREW_OUT_DIR": out,
            "DREW_OUTBOX_DIR": workspace.outbox(spec.turn.number),
            "DREW_ATTACHMENTS_DIR": workspace.attachments,
            "DREW_SAVED_DIR": workspace.saved,
            "DREW_PLUGIN_DIR": runtime / "plugin",
            "DREW_GATEWAY_DIR": gateway,
            **({"DREW_MCP_CONFIG": given / "mcp.json"} if profile.mcp_config else {}),
            **{mount_variable(name): Path(source) for name, source in profile.mounts.items()},
        },
    )
