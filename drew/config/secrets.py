"""The credentials. Each comes from its variable, else the file that `NAME_FILE` names, else `secrets_dir`/NAME."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path

from drew.config.schema import Config
from drew.errors import DrewError
from drew.secret_shapes import REMOVED, without_secret_shapes

_SHORTEST_DISTINCT = 12


@dataclass(frozen=True, repr=False)
class Secrets:
    anthropic_api_key: str = ""
    aws_bearer_token_bedrock: str = ""
    anthropic_foundry_api_key: str = ""
    slack_bot_token: str = ""
    slack_app_token: str = ""
    github_token: str = ""
    github_webhook_secret: str = ""
    temporal_api_key: str = ""
    drew_runner_secret: str = ""
    # By the names of their variables.
    connectors: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def _values(self) -> list[str]:
        """A connector's may start with a scheme, such as Basic."""
        own = (getattr(self, name) for name in _own_names())
        return list(filter(None, (*own, *(value.rpartition(" ")[2] for value in self.connectors.values()))))

    def redact(self, text: str) -> str:
        for secret in self._values:
            text = text.replace(secret, "[redacted]")
        return text

    def remove_from_message(self, text: str) -> str:
        """DREW's own secrets, unless so short that they may be a word, and whatever has the shape of anyone's."""
        for secret in self._values:
            if len(secret) >= _SHORTEST_DISTINCT:
                text = text.replace(secret, REMOVED)
        return without_secret_shapes(text)


def _own_names() -> list[str]:
    return [one.name for one in fields(Secrets) if one.type is str]


def load_secrets(environ: Mapping[str, str], folder: str) -> Secrets:
    """DREW's own."""
    return Secrets(**{name: _secret(name.upper(), environ, Path(folder)) for name in _own_names()}, connectors={})


def secrets_for(config: Config, environ: Mapping[str, str]) -> Secrets:
    """DREW's own, and those of the config's connectors."""
    names = [name for connector in config.connectors.values() for name in connector.variables]
    values = {name: _value(name, environ, Path(config.secrets_dir)) for name in names}
    if wrong := next((name for name in names if not re.fullmatch(r"[ -~]*", values[name])), None):
        raise DrewError(f"{wrong} holds a line break or another character that no header can carry. Copy it again.")
    return replace(load_secrets(environ, config.secrets_dir), connectors=values)


def not_set(secret: str) -> str:
    return (
        f"{secret} is not set. Put it in secrets/{secret} beside the config (or in your `secrets_dir`), "
        f"export it, or name a file that holds it in {secret}_FILE."
    )


def _secret_file(name: str, environ: Mapping[str, str], folder: Path) -> Path | None:
    if named := environ.get(f"{name}_FILE"):
        return Path(named)
    return folder / name if (folder / name).exists() else None


def _value(name: str, environ: Mapping[str, str], folder: Path) -> str:
    value = environ.get(name, "")
    if not value and (file := _secret_file(name, environ, folder)):
        try:
            value = file.expanduser().read_text(encoding="utf-8-sig")
        except RuntimeError:
            # The path is not shown, in case the variable holds the secret itself.
            raise DrewError(f"{name}_FILE starts with no known user's home folder. For your own, write ~/.") from None
        except (OSError, UnicodeDecodeError):
            raise DrewError(f"The file for {name} ({name}_FILE, or in {folder}) is not readable UTF-8 text.") from None
    return value.strip()


def _secret(name: str, environ: Mapping[str, str], folder: Path) -> str:
    value = _value(name, environ, folder)
    if name.endswith(("_KEY", "_TOKEN", "_TOKEN_BEDROCK")) and not re.fullmatch(r"[!-~]*", value):
        raise DrewError(f"{name} holds a space, a line break or another character that no token has. Copy it again.")
    return value
