"""The shape of drew.toml. `drew.config.loading` reads it."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from msgspec import Meta, Struct, field

from drew.claude.cloud_names import ProviderName
from drew.claude.prices import Price
from drew.errors import DrewError
from drew.model.access import Capability, allows
from drew.model.routines.trigger import TriggerKind

Positive = Annotated[float, Meta(gt=0, le=1e9)]
NotNegative = Annotated[float, Meta(ge=0, le=1e9)]
Count = Annotated[int, Meta(ge=1)]

DEFAULT_PROFILE = "review"
# In a connector's `url`, this stands for its secret.
SECRET_IN_URL = "{secret}"


class Service(Struct, frozen=True, kw_only=True):
    name: str
    image: str
    # Loading turns each value into text.
    env: dict[str, str | int | bool] = {}
    ready: str = ""
    ready_timeout_s: Annotated[float, Meta(gt=0, le=3600)] = 120
    command: str = ""
    turn_env: dict[str, str | int | bool] = {}
    memory: str = "2g"
    disk: str = "5g"
    public: bool = False


class Repo(Struct, frozen=True, kw_only=True):
    name: str
    git_url: str = ""
    channels: tuple[str, ...] = ()
    image: str = ""
    setup: str = ""
    # Hosts and private addresses that only `setup = "auto"` may reach.
    setup_egress: tuple[str, ...] = ()
    egress: tuple[str, ...] = ()
    memory: str = "4g"
    # Without it, half of the cores that Docker has.
    cpus: Annotated[float, Meta(ge=0.01, le=4096)] | None = None
    disk: str = "20g"
    allow_workflow_edits: bool = False
    comment_commands: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    keep_auto_merge: bool = False
    on_link: Literal["fix", "comment"] = "fix"
    services: tuple[Service, ...] = ()


class Model(Struct, frozen=True, kw_only=True):
    provider: ProviderName = "anthropic"
    region: str = ""
    project: str = ""
    resource: str = ""
    geography: str = ""
    # A cloud's own id for a model: an ARN, or the name of a deployment.
    ids: dict[str, str] = {}
    base_url: str = "https://api.anthropic.com"
    name: str = "opus"
    router: str = "haiku"
    prices: dict[str, Price] = {}
    web_search: bool = False
    cache_ttl: Literal["auto", "5m", "1h"] = "auto"


class Slack(Struct, frozen=True, kw_only=True):
    channels: tuple[str, ...] = ()
    api_url: str = "https://slack.com/api/"
    dms: bool = False
    writers: tuple[str, ...] = ()
    shared_channels: tuple[str, ...] = ()


class GitHub(Struct, frozen=True, kw_only=True):
    api_url: str = "https://api.github.com"
    app_id: Annotated[int, Meta(ge=0)] = 0
    private_key_file: str = ""
    review_bots: tuple[str, ...] = ("copilot-pull-request-reviewer", "claude", "coderabbitai")
    webhook_listen: str = ""
    commands: bool = False

    @property
    def web_url(self) -> str:
        api = urlsplit(self.api_url)
        is_enterprise_server = api.path.endswith("/api/v3")
        return f"{api.scheme}://{api.netloc if is_enterprise_server else api.netloc.removeprefix('api.')}"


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
    remind_after_s: NotNegative = 86400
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


class Connector(Struct, frozen=True, kw_only=True):
    url: str
    # The name of a variable on the host.
    secret: str = ""
    header: str = "Authorization"
    # For a server that wants several: the names of variables, by header.
    more_secrets: dict[str, str] = {}
    tools: tuple[str, ...] = ()
    timeout_s: Annotated[float, Meta(gt=0, le=240)] = 60

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.secret, *self.more_secrets.values())))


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
    connectors: tuple[str, ...] = ()


class ConfiguredSchedule(Struct, frozen=True, kw_only=True):
    name: str
    cron: str
    timezone: str = "UTC"
    channel: str = ""
    repo: str = ""
    prompt: str
    capability: Capability = "read"
    # Without it, `chat_spend_cap_usd`.
    cap_usd: Positive | None = None


class Trigger(Struct, frozen=True, kw_only=True):
    on: TriggerKind
    # One that is left out is made from what the trigger looks at.
    name: str = ""
    repo: str = ""
    channel: str = ""
    prompt: str
    capability: Capability = "read"
    max_per_hour: Annotated[int, Meta(ge=1, le=1000)] = 10
    # Without it, `chat_spend_cap_usd`.
    cap_usd: Positive | None = None
    sender: str = field(name="from", default="")
    match: str = ""


class Config(Struct, frozen=True, kw_only=True):
    audit_dir: str = ""
    secrets_dir: str = "secrets"
    runner: Literal["docker", "process"] = "docker"
    claude_path: str = "claude"
    tick_s: Positive = 30
    max_running_turns: Count = 4
    standby_turns: Annotated[int, Meta(ge=0)] = 2
    mid_turn: Literal["queue", "steer"] = "queue"
    chat_read_timeout_s: Positive = 600
    worker_timeout_s: Positive = 2400
    chat_spend_cap_usd: Positive = 25
    chat_spend_step_usd: Positive = 10
    daily_spend_cap_usd: Positive = 200
    review_cooldown_s: NotNegative = 300
    chat_idle_s: Positive = 86400
    chat_ttl_s: Positive = 604800
    chat_max_workspaces: Count = 8
    audit_ttl_s: NotNegative = 0
    metrics_listen: str = ""
    repos: tuple[Repo, ...] = ()
    model: Model = field(default_factory=Model)
    slack: Slack | None = None
    github: GitHub = field(default_factory=GitHub)
    drive: Drive = field(default_factory=Drive)
    temporal: Temporal | None = None
    runners: Runners = field(default_factory=Runners)
    profiles: dict[str, Profile] = {}
    connectors: dict[str, Connector] = {}
    schedules: tuple[ConfiguredSchedule, ...] = ()
    triggers: tuple[Trigger, ...] = ()
    # GitHub logins, by Slack member id.
    people: dict[str, str] = {}

    def find_repo(self, name: str) -> Repo | None:
        return next((repo for repo in self.repos if repo.name.lower() == name.lower()), None)

    def repo(self, name: str) -> Repo:
        if repo := self.find_repo(name):
            return repo
        # This can end up in a thread, so it does not list the others.
        raise DrewError(f"The repository {name} is not under [[repos]] in the config.")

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

    def routine_channels(self) -> list[str]:
        """They are looked up, since one may spell a channel another way. Naming one does not make DREW serve it."""
        return [one.channel for tables in (self.schedules, self.triggers) for one in tables if one.channel]

    def timeout_s(self, capability: Capability) -> float:
        return self.worker_timeout_s if allows(capability, "comment") else self.chat_read_timeout_s
