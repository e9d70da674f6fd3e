"""Lays out a turn's folders and its environment, which is built from nothing."""

from pathlib import Path

from drew.config import Config
from drew.turn import TurnSpec
from worker.runtime import open_to_worker
from worker.sandbox import Launch, Mount
from worker.workspace import Workspace, remove_tree

_QUIET_CLAUDE = {
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
}


def lay_out(spec: TurnSpec, workspace: Workspace) -> None:
    remove_tree(workspace.live)
    given, out = workspace.given(spec.turn.number), workspace.out(spec.turn.number)
    for folder in (workspace.checkout, workspace.claude, workspace.home, given, out):
        folder.mkdir(parents=True, exist_ok=True)
    (given / "frame.md").write_bytes(spec.frame.encode())
    (given / "message.md").write_bytes(spec.message.encode())
    (given / "limit_s").write_text(str(spec.timeout_s))
    open_to_worker(given)


def launch_for(
    spec: TurnSpec, workspace: Workspace, config: Config, runtime: Path, gateway: Path, token: str
) -> Launch:
    repo, profile = config.repo(spec.repo), config.profile(spec.profile)
    given, out = workspace.given(spec.turn.number), workspace.out(spec.turn.number)
    return Launch(
        turn=spec.turn,
        repo=repo,
        workdir=workspace.checkout,
        entrypoint=runtime / "entrypoint.py",
        mounts=(
            Mount(workspace.checkout, "/workspace", writable=True),
            Mount(workspace.claude, "/drew/claude", writable=True),
            Mount(workspace.home, "/home/drew", writable=True),
            Mount(out, "/drew/out", writable=True),
            Mount(given, "/drew/in"),
            Mount(runtime, "/drew/runtime"),
            # The folder, because a restarted engine makes a new socket in it.
            Mount(gateway.parent, "/drew/gateway"),
        ),
        env={
            "LANG": "C.UTF-8",
            **_QUIET_CLAUDE,
            **profile.env,
            "DREW_TURN_TOKEN": token,
            "DREW_SESSION_ID": spec.session_id,
            "DREW_SESSION_RESUME": "1" if spec.resume else "0",
            "DREW_CAPABILITY": spec.capability,
            "DREW_WRITE_SET": "",
            "DREW_REMOTE": f"{config.github.web_url}/{repo.name}.git",
            "DREW_MODEL": profile.model or config.model.name,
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
            "DREW_PLUGIN_DIR": runtime / "plugin",
            "DREW_GATEWAY": gateway,
        },
    )
