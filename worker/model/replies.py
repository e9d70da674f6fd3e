"""A reply of the model API, or the lack of one, as a body or as an error in the API's form."""

import contextlib
import html
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

import aiohttp
import msgspec
from msgspec import Struct

from drew.claude.api_errors import NOT_THE_API_CODE, UNREACHABLE_CODE, classify
from drew.model.turns.api_error import ModelError
from drew.text import one_line
from worker.network.connection_errors import unreachable

_SHORTEST_SECRET = 6
# These mean the same from a proxy as from the API itself.
_STATUSES_OF_ANY_SERVER = (408, 413, 429)


class ErrorReply(Struct, frozen=True):
    """An error in the API's form, whatever form it came in."""

    status: int
    message: str
    type: str = "api_error"
    details: dict[str, Any] = {}
    headers: Mapping[str, str] = {}

    def classified(self) -> ModelError:
        code = str(self.details.get("error_code", ""))
        return classify(self.status, self.message, self.type, code, _retry_after_s(self.headers))

    def as_json(self) -> bytes:
        error = {"type": self.type, "message": self.message, "details": self.details}
        return msgspec.json.encode({"type": "error", "error": error})


def no_reply(base_url: str, error: BaseException) -> ErrorReply:
    cause = str(unreachable("The model API", base_url, error))
    return ErrorReply(502, cause, details={"error_code": UNREACHABLE_CODE})


async def read_reply(response: aiohttp.ClientResponse, api_key: str = "") -> bytes | ErrorReply:
    """The body of a success, or the error. It goes by the body, as not every gateway sets the content type."""
    body = await response.read()
    if response.status == 200 and body.lstrip().startswith((b"{", b"event:", b"data:")):
        return body
    return await error_in(response, api_key)


async def error_in(response: aiohttp.ClientResponse, api_key: str = "") -> ErrorReply:
    text = (await response.read()).decode(errors="replace")
    # Some gateways quote the key that they were sent. One that needs none is given a placeholder, such as "x".
    if len(api_key) >= _SHORTEST_SECRET:
        text = text.replace(api_key, "[key]")
    headers = {name.lower(): value for name, value in response.headers.items()}
    if response.status >= 400 and (error := _json_error(text)):
        # After the API's own field come Google's, Azure's and AWS's.
        kinds = error.get("type"), error.get("status"), error.get("code"), headers.get("x-amzn-errortype")
        kind, details = next((one for one in kinds if one and isinstance(one, str)), "api_error"), error.get("details")
        details = details if isinstance(details, dict) else {}
        return ErrorReply(response.status, str(error.get("message", "")), kind.partition(":")[0], details, headers)
    title = _title(text)
    message = f'HTTP {response.status}, "{title}"' if title else f"HTTP {response.status}"
    if response.status >= 500 or response.status in _STATUSES_OF_ANY_SERVER:
        return ErrorReply(response.status, message, headers=headers)
    return ErrorReply(502, message, details={"error_code": NOT_THE_API_CODE})


def _json_error(text: str) -> dict[str, Any] | None:
    """The API's `error` object, or the nearest that a gateway sends."""
    try:
        body = msgspec.json.decode(text)
    except ValueError:
        return None
    match body:
        # Vertex puts the error of a streamed call in a list.
        case {"error": dict(error)} | [{"error": dict(error)}, *_]:
            return error
        case {"message": message} | {"Message": message} | {"error": message} | {"detail": message}:
            return {"message": message}
    return {"message": text[:300]}


def _title(page: str) -> str:
    title = re.search(r"<title[^>]*>([^<]*)", page[:10_000], re.IGNORECASE)
    words = title[1] if title else re.sub(r"<[^>]*>?", " ", page[:2000])
    return one_line(html.unescape(words), 120)


def _retry_after_s(headers: Mapping[str, str]) -> float:
    """The header holds seconds or a date."""
    value = headers.get("retry-after", "").strip()
    if re.fullmatch(r"\d{1,9}(\.\d+)?", value):
        return float(value)
    with contextlib.suppress(ValueError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    return 0
