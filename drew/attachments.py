"""Files that people attach, and files that the agent leaves for them."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import urlsplit

from drew.stored import Stored

MOST_FILES = 10
LARGEST_FILE_BYTES = 25 * 2**20


class Attachment(Stored, frozen=True, kw_only=True):
    """In a channel shared with another organisation, Slack may at first give only the id."""

    id: str
    name: str = ""
    mimetype: str = ""
    size: int = 0
    url: str = ""

    @property
    def file_name(self) -> str:
        """Unique within a chat, and safe as a path and in a shell."""
        path = PurePosixPath(re.sub(r"[^\w.-]+", "_", f"{self.id}-{self.name or 'file'}", flags=re.ASCII).lstrip("."))
        return path.stem[:100] + path.suffix[:20]


def attachment_from(file: Mapping[str, Any]) -> Attachment:
    url = "" if file.get("is_external") else file.get("url_private_download") or file.get("url_private") or ""
    name, mimetype = file.get("name") or "", file.get("mimetype") or ""
    return Attachment(id=file.get("id") or "", name=name, mimetype=mimetype, size=file.get("size") or 0, url=url)


def within_limits(files: Sequence[Attachment]) -> tuple[tuple[Attachment, ...], tuple[Attachment, ...]]:
    """Those that are taken, and those that are not."""
    taken = tuple(file for file in files if file.size <= LARGEST_FILE_BYTES)[:MOST_FILES]
    return taken, tuple(file for file in files if file not in taken)


def may_see_token(url: str, api_url: str) -> bool:
    """Slack's file host, or the configured API's own."""
    address, api = urlsplit(url), urlsplit(api_url)
    return (address.scheme, address.netloc) in ((api.scheme, api.netloc), ("https", f"files.{api.netloc}"))
