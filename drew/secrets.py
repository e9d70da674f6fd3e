"""The credentials. Each comes from its variable, else the file that `NAME_FILE` names, else `secrets_dir`/NAME."""

import re
from collections.abc import Mapping
from dataclasses import astuple, dataclass, fields
from pathlib import Path

from drew.errors import DrewError


@dataclass(frozen=True, repr=False)
class Secrets:
    anthropic_api_key: str = ""
    slack_bot_token: str = ""
    slack_app_token: str = ""
    github_token: str = ""
    github_webhook_secret: str = ""
    temporal_api_key: str = ""
    drew_runner_secret: str = ""

    def redact(self, text: str) -> str:
        for secret in filter(None, astuple(self)):
            text = text.replace(secret, "[redacted]")
        return text


def load_secrets(environ: Mapping[str, str], folder: str) -> Secrets:
    return Secrets(**{field.name: _secret(field.name.upper(), environ, Path(folder)) for field in fields(Secrets)})


def _secret(name: str, environ: Mapping[str, str], folder: Path) -> str:
    value = environ.get(name, "")
    if not value and (file := environ.get(f"{name}_FILE") or ((folder / name).exists() and folder / name)):
        try:
            value = Path(file).expanduser().read_text(encoding="utf-8-sig")
        except (OSError, UnicodeDecodeError):
            raise DrewError(f"The file for {name} ({name}_FILE, or in {folder}) is not readable UTF-8 text.") from None
    value = value.strip()
    if name.endswith(("_KEY", "_TOKEN")) and not re.fullmatch(r"[!-~]*", value):
        raise DrewError(f"{name} holds a space, a line break or another character that no token has. Copy it again.")
    return value
