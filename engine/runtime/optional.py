"""Checks that an optional extra is installed before its code is imported."""

import importlib.util

from drew.errors import DrewError


def require_temporal() -> None:
    if importlib.util.find_spec("temporalio") is None:
        raise DrewError(
            "The config has a [temporal] table, which needs DREW's extra: `pipx install --force '.[temporal]'`."
        )
