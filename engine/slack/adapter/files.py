"""Downloads attachments, and uploads the agent's files."""

import asyncio
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import aiohttp
from msgspec.structs import replace
from yarl import URL

from drew.errors import DrewError, Unavailable
from drew.host.files import write_whole
from drew.model.attachment import LARGEST_FILE_BYTES, Attachment
from drew.model.front_ends.origin import ThreadId
from drew.slack.incoming.attachments import PAGE_TYPE, TRANSCRIPT_TYPE, attachment_from, may_receive_token
from drew.slack.incoming.pasted_secrets import file_without_secrets
from drew.slack.values import Json
from drew.wording.turns import files as wording
from engine.runtime.tasks import pause_after, retry
from engine.slack.adapter.api import call
from engine.slack.adapter.workspace import WebWorkspace
from worker.network.connection_errors import unreachable

_TIMEOUT = aiohttp.ClientTimeout(total=120, sock_connect=15)
_DOWNLOAD_TRIES = 3
_UPLOAD_TRIES = 4
_MOST_REDIRECTS = 5
_TRANSCRIPT_LOOKS = 10
_TRANSCRIPT_PAUSE_S = 2


class WebFiles:
    def __init__(self, slack: WebWorkspace) -> None:
        self._slack = slack

    async def download(self, file: Attachment, target: Path) -> None:
        async def attempt() -> bytes:
            return await _content(self._slack, await _located(self._slack, file))

        content = await retry("download", attempt, Unavailable, attempts=_DOWNLOAD_TRIES)
        target.parent.mkdir(parents=True, exist_ok=True)
        content = await asyncio.to_thread(file_without_secrets, content, self._slack.redact)
        await asyncio.to_thread(write_whole, target, content)

    async def upload(self, path: Path) -> str:
        try:
            content = await asyncio.to_thread(path.read_bytes)
        except FileNotFoundError:
            raise DrewError("It is no longer on disk.") from None
        # Each try first asks Slack's API for an address. An outage of Slack ends the loop there, and is waited out.
        for attempt in range(1, _UPLOAD_TRIES + 1):
            place = await call(self._slack.web.files_getUploadURLExternal, filename=path.name, length=len(content))
            try:
                return await self._send(place, content)
            except (Unavailable, DrewError) as error:
                failure = error
            if attempt < _UPLOAD_TRIES:
                await asyncio.sleep(pause_after(attempt, failure))
        # The outage may have begun during the last try.
        await call(self._slack.web.auth_test)
        raise DrewError(str(failure))

    async def _send(self, place: Json, content: bytes) -> str:
        try:
            async with self._slack.http.post(
                place["upload_url"], data=content, timeout=_TIMEOUT, raise_for_status=True
            ):
                return str(place["file_id"])
        except (aiohttp.ClientError, TimeoutError) as error:
            raise unreachable("Slack's upload host", place["upload_url"], error) from None

    async def share(self, thread_id: ThreadId, file_id: str, name: str, comment: str) -> None:
        await call(
            self._slack.web.files_completeUploadExternal,
            files=[{"id": file_id, "title": name}],
            channel_id=thread_id.channel,
            thread_ts=thread_id.thread_ts,
            initial_comment=comment.strip() or None,
        )


async def _located(slack: WebWorkspace, file: Attachment) -> Attachment:
    """A message may give only a file's id."""
    if file.url and file.mimetype == PAGE_TYPE:
        # Without `files:read` the download is a login page, which would pass for this file. This call fails instead.
        await call(slack.web.files_info, file=file.id.partition("-")[0])
    if file.url or file.is_external:
        return file
    if file.mimetype != TRANSCRIPT_TYPE:
        return attachment_from((await call(slack.web.files_info, file=file.id))["file"])
    for _ in range(_TRANSCRIPT_LOOKS):
        clip = (await call(slack.web.files_info, file=file.id))["file"]
        if clip.get("vtt"):
            return replace(file, url=clip["vtt"])
        if (clip.get("transcription") or {}).get("status") != "processing":
            break
        await asyncio.sleep(_TRANSCRIPT_PAUSE_S)
    raise DrewError(wording.NO_TRANSCRIPT)


async def _content(slack: WebWorkspace, file: Attachment) -> bytes:
    """Follows redirects itself: a client drops the token between two of Slack's hosts, and no other may have it."""
    url, api_url = file.url, slack.settings.api_url
    if not may_receive_token(url, api_url):
        raise DrewError(wording.ELSEWHERE)
    try:
        for _ in range(_MOST_REDIRECTS + 1):
            login = {"Authorization": f"Bearer {slack.web.token}"} if may_receive_token(url, api_url) else {}
            # As it is written, because a signed address must not be encoded again.
            address = URL(url, encoded=url.isascii() and " " not in url)
            async with slack.http.get(address, headers=login, allow_redirects=False, timeout=_TIMEOUT) as response:
                if response.status not in (301, 302, 303, 307, 308):
                    return await _body(response, file)
                url = urljoin(url, response.headers.get("Location", ""))
            if "redir=" in urlsplit(url).query:
                raise DrewError(wording.NO_SCOPE)
            if urlsplit(url).scheme not in ("https", urlsplit(api_url).scheme):
                raise DrewError(wording.ELSEWHERE)
    except (aiohttp.ClientError, TimeoutError) as error:
        raise unreachable("Slack", url, error) from None
    raise DrewError(wording.TOO_MANY_REDIRECTS)


async def _body(response: aiohttp.ClientResponse, file: Attachment) -> bytes:
    if response.status >= 500 or response.status == 429:
        wait = response.headers.get("Retry-After", "")
        raise Unavailable(f"Slack answered {response.status}.", float(wait) if wait.isdigit() else 0)
    if response.status not in (200, 401, 403):
        raise DrewError(f"Slack answered {response.status}.")
    if response.status != 200 or (response.content_type == PAGE_TYPE and file.mimetype != PAGE_TYPE):
        raise DrewError(wording.NO_SCOPE)
    content = bytearray()
    async for chunk in response.content.iter_any():
        content += chunk
        if len(content) > LARGEST_FILE_BYTES:
            raise DrewError(wording.TOO_LARGE)
    return bytes(content)
