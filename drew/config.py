"""The shape of drew.toml. `drew.config_file` reads it."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from msgspec import Meta, Struct, field

from drew.errors import DrewError
from drew.prices import Price

Capability = Literal["read", "write"]
Positive = Annotated[float, Meta(gt=0, le=1e9)]
NotNegative = Annotated[float, Meta(ge=0, le=1e9)]
Count = Annotated[int, Meta(ge=1)]

DEFAULT_PROFILE = "review"


class Repo(Struct, frozen=True, kw_only=True):
    name: str
    git_url: str = ""
    channels: tuple[str, ...] = ()
    image: str = ""
    setup: str = ""
    egress: tuple[str, ...] = ()
    memory: str = "4g"
    allow_workflow_edits: bool = False


class Model(Struct, frozen=True, kw_only=True):
    base_url: str = "https://api.anthropic.com"
    name: str = "opus"
    router: str = "haiku"
    prices: dict[str, Price] = {}


class Slack(Struct, frozen=True, kw_only=True):
    channels: tuple[str, ...] = ()
    api_url: str = "https://slack.com/api/"
    dms: bool = False
    writers: tuple[str, ...] = ()


class GitHub(Struct, frozen=True, kw_only=True):
    api_url: str = "https://api.github.com"
    app_id: Annotated[int, Meta(ge=0)] = 0
    private_key_file: str = ""
    review_bots: tuple[str, ...] = ("copilot-pull-request-reviewer", "claude", "coderabbitai")
    webhook_listen: str = ""

    @property
    def web_url(self) -> str:
        api = urlsplit(self.api_url)
        return f"{api.scheme}://{api.netloc.removeprefix('api.')}"


class Verdict(Struct, frozen=True, kw_only=True):
    author: str
    passes: str = field(name="pass", default="🟢")
    fails: str = field(name="fail", default="🟡|🔴")
    workflow: str = ""


class Drive(Struct, frozen=True, kw_only=True):
    stall_after_s: Positive = 900
    ci_stall_after_s: Positive = 3600
    max_wakes: Annotated[int, Meta(ge=0)] = 12
    max_fix_attempts: Count = 5
    lifetime_s: Positive = 129600
    merge: Literal["never", "on_approval"] = "never"
    verdict: Verdict | None = None


class Temporal(Struct, frozen=True, kw_only=True):
    address: str = "localhost:7233"
    namespace: str = "default"
    task_queue: str = "drew"
    tls: bool = False
    longest_sleep_s: Positive = 3600


class Runners(Struct, frozen=True, kw_only=True):
    listen: str = ""
    lost_after_s: Annotated[float, Meta(ge=2, le=1e6)] = 60
    engine: str = ""
    name: str = ""


class Profile(Struct, frozen=True, kw_only=True):
    frame: str = ""
    channels: tuple[str, ...] = ()
    capability: Capability = "read"
    max_capability: Capability = "write"
    model: str = ""
    egress: tuple[str, ...] = ()
    mounts: dict[str, str] = {}
    env: dict[str, str] = {}
    mcp_config: str = ""


class Config(Struct, frozen=True, kw_only=True):
    audit_dir: str = ""
    secrets_dir: str = "secrets"
    runner: Literal["docker", "process"] = "docker"
    claude_path: str = "claude"
    tick_s: Positive = 30
    max_running_turns: Count = 4
    chat_read_timeout_s: Positive = 600
    worker_timeout_s: Positive = 2400
    chat_spend_cap_usd: Positive = 25
    chat_spend_step_usd: Positive = 10
    daily_spend_cap_usd: Positive = 200
    review_cooldown_s: NotNegative = 300
    chat_idle_s: Positive = 86400
    chat_ttl_s: Positive = 604800
    chat_max_workspaces: Count = 8
    repos: tuple[Repo, ...] = ()
    model: Model = field(default_factory=Model)
    slack: Slack | None = None
    github: GitHub = field(default_factory=GitHub)
    drive: Drive = field(default_factory=Drive)
    temporal: Temporal | None = None
    runners: Runners = field(default_factory=Runners)
    profiles: dict[str, Profile] = {}

    def find_repo(self, name: str) -> Repo | None:
        return next((repo for repo in self.repos if repo.name.lower() == name.lower()), None)

    def repo(self, name: str) -> Repo:
        if repo := self.find_repo(name):
            return repo
        known = ", ".join(repo.name for repo in self.repos)
        raise DrewError(f"The repository {name} is not under [[repos]] in the config, which has: {known}.")

    def profile(self, name: str) -> Profile:
        if name in self.profiles:
            return self.profiles[name]
        if name == DEFAULT_PROFILE:
            return Profile()
        raise DrewError(f"The profile {name} is not under [profiles] in the config.")

    def slack_channels(self) -> list[str]:
        """A channel that a repository or a profile claims is listened to as well."""
        lists = [self.slack.channels if self.slack else ()]
        lists += [repo.channels for repo in self.repos] + [profile.channels for profile in self.profiles.values()]
        return list(dict.fromkeys(channel for channels in lists for channel in channels))

    def timeout_s(self, capability: Capability) -> float:
        return self.worker_timeout_s if capability == "write" else self.chat_read_timeout_s
