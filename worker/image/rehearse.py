"""Runs in the sandbox in place of a turn, for `drew doctor`. Counting tokens is free, and tries the whole way out."""

import json
import os
import runpy
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

entrypoint = runpy.run_path(str(Path(__file__).with_name("entrypoint.py")))


def rehearse(turn: Any, *_: object) -> "dict[str, object]":
    code, said = turn.run(os.environ["DREW_CLAUDE"], "--version")
    body = {"model": os.environ["DREW_MODEL_ID"], "messages": [{"role": "user", "content": "ping"}]}
    headers = {"x-api-key": os.environ["ANTHROPIC_API_KEY"], "anthropic-version": "2023-06-01"}
    url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages/count_tokens"
    try:
        urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers), timeout=30)
    except urllib.error.HTTPError as error:
        code, said = 1, f"the model API answered {error.code} {error.read(300).decode(errors='replace')}"
    return {"ending": "exited", "exit_code": code, "detail": said}


if __name__ == "__main__":
    entrypoint["main"](rehearse)
