"""Downloads attachments, and uploads the agent's files."""

import asyncio
from pathlib import Path

import aiohttp

from drew.attachments import LARGEST_FILE_BYTES, Attachment, attachment_from, may_see_token
from drew.chat import Binding
from drew.errors import DrewError, Unavailable
from drew.files import write_whole
from drew.wording import files as wording
from engine.slack.api import call
from engine.slack.workspace import SlackWorkspace

_TIMEOUT = aiohttp.ClientTimeout(total=120, sock_connect=15)


async def download(slack: SlackWorkspace, file: Attachment, target: Path) -> None:
    """Raises `DrewError` with what to tell the thread."""
    if not file.url and not file.name:
        file = attachment_from((await call(slack.web.files_info, file=file.id))["file"])
    if not may_see_token(file.url, slack.settings.api_url):
        raise DrewError(wording.ELSEWHERE)
    content = bytearray()
    try:
        login = {"Authorization": f"Bearer {slack.web.token}"}
        async with slack.http.get(file.url, headers=login, allow_redirects=False, timeout=_TIMEOUT) as response:
            is_login_page = response.content_type == "text/html" and file.mimetype != "text/html"
            if response.status >= 500 or response.status == 429:
                raise Unavailable(f"Slack answered {response.status}.")
            if response.status != 200 or is_login_page:
                raise DrewError(f"Slack answered {response.status}." if response.status == 404 else wording.NO_SCOPE)
            async for chunk in response.content.iter_any():
                content += chunk
                if len(content) > LARGEST_FILE_BYTES:
                    raise DrewError(wording.TOO_LARGE)
    except (aiohttp.ClientError, TimeoutError):
        raise Unavailable("Slack did not answer.") from None
    target.parent.mkdir(parents=True, exist_ok=True)
    await asyncio.to_thread(write_whole, target, bytes(content))


async def upload(slack: SlackWorkspace, path: Path) -> str:
    """The file's id. Nobody sees it until it is shared, so an upload that is repeated does no harm."""
    try:
        content = await asyncio.to_thread(path.read_bytes)
    except FileNotFoundError:
        raise DrewError("It is no longer on disk.") from None
    place = await call(slack.web.files_getUploadURLExternal, filename=path.name, length=len(content))
    try:
        async with slack.http.post(place["upload_url"], data=content, timeout=_TIMEOUT, raise_for_status=True):
            return str(place["file_id"])
    except (aiohttp.ClientError, TimeoutError):
        raise Unavailable("Slack did not take an upload.") from None


async def share(slack: SlackWorkspace, binding: Binding, file_id: str, name: str, comment: str) -> None:
    await call(
        slack.web.files_completeUploadExternal,
        files=[{"id": file_id, "title": name}],
        channel_id=binding.channel,
        thread_ts=binding.thread_ts,
        initial_comment=comment.strip() or None,
    )


async def is_shared(slack: SlackWorkspace, binding: Binding, file_id: str) -> bool:
    return any(
        file.get("id") == file_id for message in await slack.replies(binding) for file in message.get("files") or ()
    )
