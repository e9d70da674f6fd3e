"""Prepares a turn's folders, mounts and environment. No variable is inherited from the engine."""

import json
from pathlib import Path

import msgspec
from msgspec.structs import replace

from drew.config.schema import Config, Profile, Repo
from drew.environments.logins import without_logins
from drew.environments.plan import AUTO
from drew.host.paths import SOCKET_VOLUME_PATH, socket_volume
from drew.host.room import size_in_bytes
from drew.permissions.public import for_public_use
from drew.services.choice import Choice, choose_services
from drew.turns.prompt.frame import mount_variable
from drew.turns.spec import FurtherRepo, TurnSpec
from worker.environments.store import toolchains_mount_point, toolchains_of
from worker.network.certificates import company_bundle
from worker.sandbox.interface import Launch, Mount
from worker.sandbox.workspace import Workspace, remove_tree
from worker.turn.mcp_config import read_mcp_config
from worker.turn.model_variables import cache_variables, model_variables
from worker.turn.runtime import PROGRAMS, open_to_worker

UNATTENDED = {
    "GH_TELEMETRY": "false",
    "GH_NO_UPDATE_NOTIFIER": "1",
    "GH_PROMPT_DISABLED": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_EDITOR": "true",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
}


def _place_of(spec: TurnSpec, workspace: Workspace) -> Workspace:
    """The folders in which the turn works."""
    return workspace.copy(spec.turn.number) if spec.workspace_use == "copy" else workspace


def further_of(spec: TurnSpec) -> tuple[FurtherRepo, ...]:
    """A fork's code could post whatever it can read, so its turn has no other checkout."""
    return () if spec.visit and spec.visit.is_fork else spec.further


def further_mount_point(repo: str) -> str:
    return f"/repos/{repo.lower()}"


def _settings_of(further: FurtherRepo, config: Config) -> Repo:
    """A remote runner's config may lack it. The gateway then refuses that one clone, and the turn goes on."""
    return config.find_repo(further.repo) or Repo(name=further.repo)


def _repos_of(spec: TurnSpec, config: Config) -> tuple[Repo, ...]:
    return (config.repo(spec.repo), *(_settings_of(one, config) for one in further_of(spec)))


def _with_largest_limits(first: Repo, others: list[Repo]) -> Repo:
    """Not their sum, so that naming repositories gives no turn more of the machine than the operator allows any."""
    repos = (first, *others)
    return replace(
        first,
        memory=max((repo.memory for repo in repos), key=size_in_bytes),
        disk=max((repo.disk for repo in repos), key=size_in_bytes),
    )


def _further_variables(further: FurtherRepo, workspace: Workspace, config: Config) -> dict[str, str]:
    repo = _settings_of(further, config)
    return {
        "DREW_REPO": repo.name,
        "DREW_BRANCH": further.branch,
        "DREW_WRITE_SET": further.write_set,
        "DREW_SETUP": repo.setup,
        "DREW_PLACE": "docker" if config.runner == "docker" else str(workspace.checkout_of(repo.name)),
    }


def _is_private(spec: TurnSpec) -> bool:
    """No outsider reads its answer or wrote its code, which could post whatever it can read."""
    return not (spec.is_public or spec.is_sealed or spec.is_isolated or (spec.visit and spec.visit.is_fork))


def _profile_of(spec: TurnSpec, config: Config) -> Profile:
    profile = config.profile(spec.profile)
    return profile if _is_private(spec) else for_public_use(profile)


def services_of(spec: TurnSpec, config: Config) -> Choice:
    return choose_services(_repos_of(spec, config), _is_private(spec))


def _service_variables(spec: TurnSpec, config: Config) -> dict[str, str]:
    """Under the process runner, an address on localhost would lead to the machine's own database."""
    services = services_of(spec, config)
    names = " ".join(service.name for service in (*services.started, *services.withheld))
    return {**(services.turn_env if config.runner == "docker" else {}), "DREW_SERVICES": names}


def _with_auto_setup(spec: TurnSpec, config: Config) -> list[str]:
    return [repo.name for repo in _repos_of(spec, config) if repo.setup == AUTO]


def _toolchain_mounts(spec: TurnSpec, config: Config) -> list[Mount]:
    """The folder of all of a repository's, because which one the turn needs is known only once it has its checkout."""
    names = _with_auto_setup(spec, config)
    return [Mount(toolchains_of(Path(config.audit_dir), name), toolchains_mount_point(name)) for name in names]


def _spec_file(workspace: Workspace, number: int) -> Path:
    """No sandbox mounts it."""
    return workspace.live / str(number) / "spec.json"


def read_spec(workspace: Workspace, number: int) -> TurnSpec:
    """For a set-up, under an engine that may not be the one that started it."""
    return msgspec.json.decode(_spec_file(workspace, number).read_bytes(), type=TurnSpec)


def _longest_s(spec: TurnSpec, config: Config) -> float:
    """How long a sandbox may run while it keeps to its own limits."""
    first, *further = _repos_of(spec, config)
    services = services_of(spec, config)
    # The turn's clock starts anew after each of these waits, and may have almost run out before it.
    restarts = bool(first.setup) + bool(services.started or services.withheld)
    waits = restarts + sum(bool(repo.setup) for repo in further)
    return spec.timeout_s * (1 + restarts) + config.worker_timeout_s * waits


def input_files(spec: TurnSpec, config: Config) -> dict[str, bytes]:
    """Those of the turn's input folder that are there before its message, by name."""
    files = {
        "frame.md": spec.frame.encode(),
        "company-ca.pem": company_bundle().encode(),
        "limit_s": str(_longest_s(spec, config)).encode(),
    }
    if _profile_of(spec, config).mcp_config:
        files["mcp.json"] = read_mcp_config(config, spec.profile).content
    return files


def write_inputs(spec: TurnSpec, workspace: Workspace, config: Config) -> None:
    """All but the message."""
    remove_tree(workspace.live)
    inputs, out = workspace.inputs(spec.turn.number), workspace.out(spec.turn.number)
    place = _place_of(spec, workspace)
    for folder in (
        *(workspace.checkout, workspace.claude, workspace.home),
        *(place.checkout, place.claude, place.home),
        *(folders.checkout_of(one.repo) for one in further_of(spec) for folders in (workspace, place)),
        *(workspace.saved, place.saved),
        *(workspace.attachments, place.attachments),
        inputs,
        out,
        workspace.outbox(spec.turn.number),
    ):
        folder.mkdir(parents=True, exist_ok=True)
    for name, content in input_files(spec, config).items():
        (inputs / name).write_bytes(content)
    _spec_file(workspace, spec.turn.number).write_bytes(msgspec.json.encode(spec))
    for toolchains in _toolchain_mounts(spec, config):
        toolchains.source.mkdir(parents=True, exist_ok=True)
        toolchains.source.chmod(0o755)
    for folder in (inputs, workspace.saved, place.saved):
        open_to_worker(folder)


def write_message(spec: TurnSpec, workspace: Workspace) -> None:
    """It appears whole and last, because a sandbox that waits begins the turn when it finds it."""
    for folder in {workspace.attachments, _place_of(spec, workspace).attachments}:
        open_to_worker(folder)
    file = workspace.message(spec.turn.number)
    draft = file.with_suffix(".tmp")
    draft.write_bytes(spec.message.encode())
    draft.chmod(0o644)
    draft.replace(file)


def gateway_mount(gateway: Path) -> Mount:
    """The whole folder is mounted, because a restarted engine makes new sockets in it."""
    return Mount(SOCKET_VOLUME_PATH if socket_volume() else gateway, "/drew/gateway")


def launch_for(
    spec: TurnSpec, workspace: Workspace, config: Config, runtime: Path, gateway: Path, token: str
) -> Launch:
    repo, profile = config.repo(spec.repo), _profile_of(spec, config)
    fork = spec.visit.pr if spec.visit and spec.visit.is_fork else 0
    if (fork or spec.is_isolated) and repo.setup != AUTO:
        # `setup` would run an outsider's code unread.
        # With "auto" it gets the default branch's environment, in which none of its code has run.
        repo = replace(repo, setup="")
    inputs, out = workspace.inputs(spec.turn.number), workspace.out(spec.turn.number)
    place = _place_of(spec, workspace)
    # The sandbox copies these itself, within its own limits, and where the links in them lead nowhere.
    is_copied = spec.workspace_use == "copy" and not spec.visit
    originals = (workspace.checkout, workspace.claude, workspace.home) if is_copied else ()
    # Saved work may be from another repository than the fork's.
    saved = place.saved if fork or spec.is_sealed else workspace.saved
    attachments = place.attachments if spec.is_sealed else workspace.attachments
    further = further_of(spec)
    names = [one.repo for one in further]
    further_originals = {name: workspace.checkout_of(name) for name in names if is_copied}
    # The installed packages run in the turn too, whichever of its repositories they are for.
    profile_env = without_logins(profile.env) if _with_auto_setup(spec, config) else profile.env
    return Launch(
        turn=spec.turn,
        repo=_with_largest_limits(repo, [_settings_of(one, config) for one in further]),
        workdir=place.checkout,
        entrypoint=runtime / PROGRAMS / "entrypoint.py",
        mounts=(
            Mount(place.checkout, "/workspace", writable=True),
            *(Mount(place.checkout_of(name), further_mount_point(name), writable=True) for name in names),
            Mount(place.claude, "/drew/claude", writable=True),
            Mount(place.home, "/home/drew", writable=True),
            Mount(out, "/drew/out", writable=True),
            Mount(workspace.outbox(spec.turn.number), "/drew/outbox", writable=True),
            Mount(attachments, "/drew/attachments"),
            Mount(inputs, "/drew/in"),
            Mount(saved, "/drew/saved"),
            Mount(runtime, "/drew/runtime"),
            gateway_mount(gateway),
            *_toolchain_mounts(spec, config),
            *(Mount(folder, f"/drew/original/{folder.name}", from_turns=True) for folder in originals),
            *(
                Mount(folder, f"/drew/original{further_mount_point(name)}", from_turns=True)
                for name, folder in further_originals.items()
            ),
            *(Mount(Path(source), f"/mnt/{name}") for name, source in profile.mounts.items()),
        ),
        env={
            "LANG": "C.UTF-8",
            **UNATTENDED,
            **profile_env,
            **_service_variables(spec, config),
            "DREW_TURN_TOKEN": token,
            "DREW_SESSION_ID": spec.session_id,
            "DREW_SESSION_RESUME": "1" if spec.resume else "0",
            "DREW_CAPABILITY": spec.capability,
            "DREW_WRITE_SET": spec.write_set,
            "DREW_BRANCH": spec.branch,
            "DREW_FORK_PR": str(fork or ""),
            "DREW_RULES_BRANCH": spec.rules_source.branch if spec.rules_source else "",
            "DREW_RULES_PR_PLACE": spec.rules_source.pr_place if spec.rules_source else "",
            "DREW_SETUP": repo.setup,
            "DREW_PLACE": "docker" if config.runner == "docker" else str(workspace.checkout),
            "DREW_CONNECTORS": ",".join(spec.connectors),
            "DREW_WEB_TOOLS": ",".join(spec.web_tools),
            "DREW_PROBE": spec.probe,
            "DREW_ONLY_PROBES": "1" if spec.only_probes else "",
            "DREW_SETUP_TIMEOUT_S": str(config.worker_timeout_s),
            "DREW_DISK_BYTES": str(size_in_bytes(repo.disk)),
            "DREW_REPO": repo.name,
            "DREW_FURTHER": json.dumps([_further_variables(one, workspace, config) for one in further]),
            "DREW_GIT_NAME": spec.identity.name,
            "DREW_GIT_EMAIL": spec.identity.email,
            "DREW_PROFILE_ENV": json.dumps(list(profile_env)),
            "DREW_REMOTE": f"{config.github.web_url}/{repo.name}.git",
            **model_variables(config.model, profile.model or config.model.name),
            **cache_variables(config.model, profile.model or config.model.name, spec.expects_follow_up),
            "DREW_TIMEOUT_S": str(spec.timeout_s),
            # The CLI refuses a budget of zero.
            "DREW_BUDGET_USD": f"{max(spec.budget_usd, 1e-6):.6f}",
        },
        path_env={
            "HOME": place.home,
            "CLAUDE_CONFIG_DIR": place.claude,
            "DREW_SYSTEM_PROMPT_FILE": inputs / "frame.md",
            "DREW_MESSAGE_FILE": workspace.message(spec.turn.number),
            "DREW_CORRECTIONS_FILE": workspace.corrections(spec.turn.number),
            "DREW_CA_FILE": inputs / "company-ca.pem",
            "DREW_OUT_DIR": out,
            "DREW_OUTBOX_DIR": workspace.outbox(spec.turn.number),
            "DREW_ATTACHMENTS_DIR": attachments,
            "DREW_SAVED_DIR": saved,
            "DREW_PLUGIN_DIR": runtime / "plugin",
            "DREW_GATEWAY_DIR": gateway,
            **{f"DREW_ORIGINAL_{folder.name.upper()}": folder for folder in originals},
            **{f"DREW_FURTHER_CHECKOUT_{n}": place.checkout_of(name) for n, name in enumerate(names)},
            **{f"DREW_FURTHER_ORIGINAL_{n}": folder for n, folder in enumerate(further_originals.values())},
            **({"DREW_MCP_CONFIG": inputs / "mcp.json"} if profile.mcp_config else {}),
            **{mount_variable(name): Path(source) for name, source in profile.mounts.items()},
        },
    )
