"""Finds drew.toml and turns it into a `Config`, or into one message that names the key at fault."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
import platformdirs
from msgspec import inspect

from drew.config import Config
from drew.config_values import tidy
from drew.errors import DrewError


def config_path(given: Path | None) -> Path:
    chosen = given or os.environ.get("DREW_CONFIG") or platformdirs.user_config_path("drew") / "drew.toml"
    return Path(chosen).expanduser().absolute()


def load_config(given: Path | None) -> Config:
    path = config_path(given)
    try:
        return parse_config(path.read_text(encoding="utf-8-sig"), path.parent)
    except FileNotFoundError:
        raise DrewError(f"There is no config at {path}. Run `drew init`, or name one with --config.") from None
    except UnicodeDecodeError:
        raise DrewError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (OSError, DrewError) as error:
        raise DrewError(f"{path}: {error}") from None


def parse_config(text: str, folder: Path) -> Config:
    """Relative paths in `text` start at `folder`."""
    try:
        table = _checked(tomllib.loads(text), inspect.type_info(Config), "")
        return tidy(msgspec.convert(table, Config), folder)
    except tomllib.TOMLDecodeError as error:
        raise DrewError(f"not valid TOML: {error}") from None
    except msgspec.ValidationError as error:
        raise DrewError(_reworded(str(error))) from None


def _checked(value: Any, shape: inspect.Type, key: str) -> Any:
    """Does the checks for which msgspec cannot name the nearest valid spelling."""
    match shape, value:
        case inspect.UnionType(types=options), _:
            return _checked(value, options[0], key)
        case inspect.StructType(fields=fields), dict():
            shapes = {field.encode_name: field.type for field in fields}
            prefix = f"{key}." if key else ""
            if unknown := next((name for name in value if name not in shapes), None):
                raise DrewError(f"unknown key `{prefix}{unknown}`. {_advice(unknown, prefix, shapes)}")
            return {name: _checked(item, shapes[name], prefix + name) for name, item in value.items()}
        case inspect.VarTupleType(item_type=item_shape), list():
            return [_checked(item, item_shape, f"{key}[{index}]") for index, item in enumerate(value)]
        case inspect.DictType(value_type=item_shape), dict():
            return {name: _checked(item, item_shape, f"{key}.{name}") for name, item in value.items()}
        case inspect.LiteralType(values=choices), str():
            if value.strip().lower() not in choices:
                valid = [str(choice) for choice in choices]
                raise DrewError(f'`{key}` cannot be "{value}". The nearest valid value is "{_nearest(value, valid)}".')
            return value.strip().lower()
        case inspect.StrType(), str() if ".env." not in key:
            return value.strip()
    return value


def _advice(unknown: str, prefix: str, valid: Iterable[str]) -> str:
    if prefix and unknown in Config.__struct_fields__:
        return "It is a top-level key: move it above the first [table]."
    if re.search("(api_key|token|secret)$", unknown, re.IGNORECASE):
        return "Secrets come from the environment, never from the config."
    return f"The nearest valid key is `{prefix}{_nearest(unknown, valid)}`."


def _nearest(word: str, valid: Iterable[str]) -> str:
    return difflib.get_close_matches(word.lower(), list(valid), n=1, cutoff=0)[0]


def _reworded(problem: str) -> str:
    what, _, key = problem.partition(" - at `$.")
    what = what.replace("`object`", "a table").replace("`array`", "a list").replace("`str`", "text")
    hint = " Write each repository as [[repos]], with double brackets." if key == "repos`" else ""
    return f"`{key} is wrong. {what}.{hint}" if key else what
