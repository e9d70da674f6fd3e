"""Brings config values, as people type them, into one form, and refuses those that cannot work."""

import re
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs
from msgspec.structs import replace

from drew.config import Config, Drive, GitHub, Profile, Repo, Slack
from drew.errors import DrewError

_REPO = re.compile(r"(?:\w+://[^/]+/|[\w.-]+@[\w.-]+:|[\w-]+\.[\w.-]+/)?([\w-]+/[\w.-]+?)(?:\.git)?(?:[/?#].*)?", re.A)
_REMOTE = re.compile(r"\w+://|[\w.@-]+:")
_SLACK_ID = re.compile(r"[CG](?=.*\d)[A-Z0-9]{8,}")
_HOST = re.compile(r"(\*\.)?[a-z0-9]([a-z0-9._-]*[a-z0-9])?(:\d{1,5})?")


def tidy(config: Config, folder: Path) -> Config:
    if not config.repos:
        raise DrewError('no repository. Add a [[repos]] table with name = "owner/repo".')
    github = _github(config.github, folder)
    repos = tuple(_repo(repo, f"repos[{index}]", github, folder) for index, repo in enumerate(config.repos))
    names = [repo.name.lower() for repo in repos]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise DrewError(f"`repos` has {twice} twice.")
    _check_drive(config.drive)
    _check_address(config.runners.listen, "runners.listen")
    _check_address(config.runners.engine, "runners.engine")
    if (config.runners.listen or config.runners.engine) and not config.temporal:
        raise DrewError("[runners] needs a [temporal] table, since turns reach runners through its task queues.")
    return replace(
        config,
        audit_dir=_path(config.audit_dir or platformdirs.user_state_dir("drew"), folder),
        secrets_dir=_path(config.secrets_dir, folder),
        claude_path=_path(config.claude_path, folder) if "/" in config.claude_path else config.claude_path,
        repos=repos,
        model=replace(config.model, base_url=_url(config.model.base_url, "model.base_url")),
        slack=config.slack and _slack(config.slack),
        github=github,
        profiles={name: _profile(profile, f"profiles.{name}", folder) for name, profile in config.profiles.items()},
    )


def repo_name(typed: str) -> str:
    """`owner/repo` from that, a web link or a clone address. Anything else comes back as typed."""
    found = _REPO.fullmatch(typed.strip())
    return found[1] if found else typed


def _repo(repo: Repo, key: str, github: GitHub, folder: Path) -> Repo:
    if not _REPO.fullmatch(repo.name):
        raise DrewError(f"`{key}.name` must be owner/repo or the repository's URL. A local path goes in `git_url`.")
    if not re.fullmatch(r"[1-9]\d*[mg]", memory := repo.memory.lower().replace(" ", "").removesuffix("b")):
        raise DrewError(f'`{key}.memory` must be a size such as "4g" or "512m".')
    name = repo_name(repo.name)
    git_url = repo.git_url or f"{github.web_url}/{name}.git"
    if re.match(r"https?://[^/]*@|\w+://[^/]*:[^/]*@", git_url):
        raise DrewError(f"`{key}.git_url` holds a credential. Remove it, and set GITHUB_TOKEN in the environment.")
    return replace(
        repo,
        name=name,
        git_url=git_url if _REMOTE.match(git_url) else _path(git_url, folder),
        channels=_channels(repo.channels),
        egress=_hosts(repo.egress, f"{key}.egress"),
        memory=memory,
    )


def _slack(slack: Slack) -> Slack:
    writers = tuple(writer.strip("<@>").upper() for writer in slack.writers)
    if wrong := next((writer for writer in writers if not re.fullmatch(r"[UW][A-Z0-9]{8,}", writer)), None):
        raise DrewError(f"`slack.writers` takes member ids such as U0123456789 (profile, Copy member ID), not {wrong}.")
    if not slack.channels and not slack.dms:
        raise DrewError("`slack.channels` is empty. List a channel, or leave [slack] out to run without Slack.")
    api_url = _url(slack.api_url, "slack.api_url") + "/"
    return replace(slack, channels=_channels(slack.channels), api_url=api_url, writers=writers)


def _github(github: GitHub, folder: Path) -> GitHub:
    if bool(github.app_id) != bool(github.private_key_file):
        raise DrewError("`github.app_id` and `github.private_key_file` go together. Set both, or neither.")
    _check_address(github.webhook_listen, "github.webhook_listen")
    return replace(
        github,
        api_url=_url(github.api_url, "github.api_url"),
        private_key_file=github.private_key_file and _path(github.private_key_file, folder),
    )


def _check_address(typed: str, key: str) -> None:
    address = re.fullmatch(r"[\w.:\[\]-]+:(\d{1,5})", typed, re.ASCII)
    if typed and not (address and int(address[1]) < 65536):
        raise DrewError(f'`{key}` must be host:port, such as "127.0.0.1:8787".')


def _check_drive(drive: Drive) -> None:
    patterns = {"pass": drive.verdict.passes, "fail": drive.verdict.fails} if drive.verdict else {}
    for key, pattern in patterns.items():
        try:
            if re.search(pattern, ""):
                raise DrewError(f"`drive.verdict.{key}` matches every comment.")
        except re.error as error:
            raise DrewError(f"`drive.verdict.{key}` is not a regular expression: {error}.") from None


def _profile(profile: Profile, key: str, folder: Path) -> Profile:
    if profile.capability == "write" and profile.max_capability == "read":
        raise DrewError(f"`{key}.capability` is above `{key}.max_capability`.")
    if wrong := next((name for name in profile.mounts if not re.fullmatch(r"[\w-]+", name, re.A)), None):
        raise DrewError(f'`{key}.mounts` maps a short name to a folder, as in runbooks = "~/runbooks"; not {wrong}.')
    if taken := next((name for name in profile.env if name.startswith(("DREW_", "ANTHROPIC_", "GH_TOKEN"))), None):
        raise DrewError(f"`{key}.env` cannot set {taken}: DREW sets it for each turn.")
    return replace(
        profile,
        channels=_channels(profile.channels),
        egress=_hosts(profile.egress, f"{key}.egress"),
        mounts={name: _path(source, folder) for name, source in profile.mounts.items()},
        mcp_config=profile.mcp_config and _path(profile.mcp_config, folder),
    )


def _channels(typed: tuple[str, ...]) -> tuple[str, ...]:
    """Each as an id or as `#name`. A link to the channel holds its id."""
    bare = (re.sub(r"https://.*/(?:archives|client/\w+)/(\w+).*", r"\1", channel) for channel in typed)
    return tuple(one.upper() if _SLACK_ID.fullmatch(one.upper()) else "#" + one.lstrip("#").lower() for one in bare)


def _hosts(typed: tuple[str, ...], key: str) -> tuple[str, ...]:
    hosts = tuple(re.sub(r"^https?://|/.*", "", host.lower()).removesuffix(":443") for host in typed)
    if (wrong := next((host for host in hosts if not _HOST.fullmatch(host)), None)) is not None:
        raise DrewError(f'`{key}` takes host names such as "example.com" or "*.example.com", not "{wrong}".')
    return hosts


def _url(typed: str, key: str) -> str:
    if not re.match(r"https?://[\w.:\[\]-]+(/|$)", typed, re.IGNORECASE):
        raise DrewError(f"`{key}` must be an http or https address, with no credential in it.")
    return urlsplit(typed).geturl().rstrip("/")


def _path(typed: str, folder: Path) -> str:
    return str((folder / Path(typed).expanduser()).resolve())
