"""`drew doctor`. It takes no lock and writes no ledger, so it can run beside the engine."""

import asyncio
import contextlib
import tempfile
import time
from pathlib import Path

import aiohttp
import msgspec
from msgspec.structs import replace

from drew.client import NoEngine, connect
from drew.config import Config, Repo
from drew.errors import DrewError
from drew.manifests import GITHUB_PERMISSIONS
from drew.paths import Paths
from drew.protocol import Check, GetHealth
from drew.secrets import Secrets
from drew.toolchain import unsupported
from engine import preflight
from engine.extras import require_temporal
from engine.ledger_file import read_state
from engine.setup.findings import Findings
from engine.setup.rehearsal import Rehearsals
from engine.setup.repository import telling_files
from engine.setup.slack_checks import check_slack
from engine.slack.workspace import SlackWorkspace
from worker.gateway.credentials import Credentials
from worker.machine import Machine
from worker.workspace import remove_tree


async def doctor(config: Config, secrets: Secrets) -> int:
    """Returns the number of failures."""
    findings, paths = Findings(), Paths(Path(config.audit_dir))
    engine = await _check_engine(findings, paths)
    async with aiohttp.ClientSession() as http:
        with findings.checking("Model"):
            preflight.require_model_key(secrets)
            await preflight.check_model_key(config, secrets, http)
            findings.ok("Model", "the key works")
        if config.slack:
            is_connected = bool("slack" in engine and engine["slack"].ok)
            await check_slack(findings, SlackWorkspace(config, secrets, http, time.time), secrets, is_connected)
        else:
            findings.note("Slack", "off, because the config has no [slack] table")
        if config.github.webhook_listen and not secrets.github_webhook_secret:
            findings.fail("Webhooks", "`github.webhook_listen` needs GITHUB_WEBHOOK_SECRET. Set both, or neither.")
        if config.temporal:
            with findings.checking("Temporal"):
                require_temporal()
                from engine.temporal.connection import Connection

                findings.ok("Temporal", await Connection(config.temporal, secrets).check())
        _check_profiles(findings, config)
        if config.runners.engine:
            with findings.checking("Link"):
                require_temporal()
                from engine.temporal.link_client import LinkClient

                await LinkClient(config.runners, secrets.drew_runner_secret, http).call("/ping", patience_s=0)
                findings.ok("Link", f"the engine at {config.runners.engine} knows this runner's secret")
        for name, check in engine.items():
            if name.startswith("runner"):
                (findings.ok if check.ok else findings.fail)(name.capitalize(), check.detail)
        await _check_turns(findings, config, secrets, http)
    return findings.failures


async def _check_engine(findings: Findings, paths: Paths) -> dict[str, Check]:
    with findings.checking("Ledger"):
        findings.ok("Ledger", f"{len(read_state(paths).chats)} chats in {paths.root}")
    with findings.checking("Engine"):
        try:
            async with connect(paths.control_socket) as client:
                findings.ok("Engine", f"running as pid {client.pid}")
                return msgspec.convert(await client.call(GetHealth()), dict[str, Check])
        except NoEngine as absent:
            findings.note("Engine", str(absent))
    return {}


def _check_profiles(findings: Findings, config: Config) -> None:
    for name, profile in config.profiles.items():
        for path in filter(None, (*profile.mounts.values(), profile.mcp_config)):
            if not Path(path).exists():
                findings.fail(f"Profile {name}", f"{path} does not exist. Make it, or take it out of the profile.")


async def _check_turns(findings: Findings, config: Config, secrets: Secrets, http: aiohttp.ClientSession) -> None:
    """In a folder of its own, so that its gateway and containers are not the engine's. The mirrors are shared."""
    root = Path(config.audit_dir)
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    (root / "mirrors").mkdir(exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix="doctor-", dir=root))
    (scratch / "mirrors").symlink_to(root / "mirrors")
    config = replace(config, audit_dir=str(scratch))
    rehearsals = Rehearsals(config)
    machine = Machine(config, secrets, rehearsals, http, time.time)
    async with contextlib.AsyncExitStack() as stack:
        stack.push_async_callback(asyncio.to_thread, remove_tree, scratch)
        await stack.enter_async_context(machine.running())
        can_run = False
        if config.runners.listen:
            findings.note("Turns", "run on remote runners. Run `drew doctor` on each of them too.")
        else:
            with findings.checking(config.runner.capitalize()):
                findings.ok(config.runner.capitalize(), await machine.check())
                can_run = bool(secrets.anthropic_api_key)
        for repo in config.repos:
            with findings.checking(repo.name):
                await _check_access(findings, machine.credentials, repo)
                for limit in unsupported(await telling_files(machine.gateway.mirrors[repo.name.lower()])):
                    findings.note(repo.name, f"Not supported. {limit}")
                if can_run:
                    await machine.check_image_of(repo)
                    findings.ok(repo.name, await rehearsals.rehearse(machine.runner, repo))


async def _check_access(findings: Findings, github: Credentials, repo: Repo) -> None:
    subject = f"GitHub, for {repo.name}"
    if not github.exist:
        findings.note(subject, "no GITHUB_TOKEN and no App, so pull requests cannot be read, opened or watched")
        return
    details = await preflight.repo_details(github, repo)
    if github.is_app:
        granted = (await github.installation(repo.name))["permissions"]
        lacking = [
            f"{name}: {level}"
            for name, level in GITHUB_PERMISSIONS.items()
            if granted.get(name) not in (level, "write")
        ]
        if lacking:
            fix = "Add it in the App's settings, and accept the change on its installation."
            findings.fail(subject, f"The App lacks the permission {', '.join(lacking)}. {fix}")
            return
    elif not (details.get("permissions") or {}).get("push"):
        raise DrewError("GITHUB_TOKEN cannot push there. Give its owner write access, and the token the scope repo.")
    findings.ok(subject, "the App has every permission" if github.is_app else "the token can push")
