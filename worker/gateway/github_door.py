"""GitHub's API for `gh`: each request is judged, and then sent to the configured API with the host's token."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from urllib.parse import quote

import aiohttp
import msgspec
from aiohttp import web
from yarl import URL

from drew.config import Config
from drew.errors import DrewError, Unavailable
from drew.grant import Commenting, Grant, PrOpened, text_digest
from drew.wording import refusals
from worker.gateway import rest_rules
from worker.gateway.credentials import Credentials
from worker.gateway.github_actions import Action, Dispatch, InRepository, OnPr, OpenPr, Rerun, Say
from worker.gateway.graphql_rules import GraphqlRequest
from worker.gateway.mirror import Mirror
from worker.gateway.visit import Refuse, Visit, to_the_end
from worker.github_api import Json, graphql_url
from worker.pr_lookup import opened_by_drew, pr_of_node

# On a 403, gh prints its own guess at the cause in place of the message.
REFUSED = 400
_PASSED_UP = ("accept", "user-agent", "x-github-api-version", "graphql-features")
_PASSED_DOWN = ("content-type", "link", "retry-after", "x-ratelimit-remaining", "x-ratelimit-reset")
_LARGEST_BODY_BYTES = 2**20
_TIMEOUT = aiohttp.ClientTimeout(total=60)
_DOWNLOAD_TIMEOUT = aiohttp.ClientTimeout(sock_connect=15, sock_read=60)
_REDIRECT = web.ResponseKey("redirect", str)
_CLONE_TOKEN = re.compile(rb'("temp_clone_token":\s*)"[^"]*"')


class GitHubDoor:
    def __init__(self, config: Config, github: Credentials, http: aiohttp.ClientSession) -> None:
        self._api_url = config.github.api_url
        self._review_workflow = config.drive.verdict.workflow if config.drive.verdict else ""
        self._github = github
        self._http = http

    async def serve(self, visit: Visit, mirror: Mirror) -> web.StreamResponse:
        # gh puts these in front when it was given a link to an Enterprise host.
        path = re.sub(r"^/api(/v3)?(?=/)", "", visit.request.path)
        try:
            if not self._github.exist:
                raise Refuse(refusals.NO_GITHUB)
            if (visit.request.method, path) == ("POST", "/graphql"):
                return await self._graphql(visit, mirror)
            return await self._rest(visit, mirror, rest_rules.path_in_repo(path, visit.grant.repo))
        except Refuse as refused:
            return github_error(REFUSED, await visit.refuse(refused.refusal))
        except (DrewError, Unavailable) as error:
            return github_error(REFUSED, await visit.refuse(refusals.cannot_check(str(error))))
        except (aiohttp.ClientError, TimeoutError):
            return github_error(502, "GitHub did not answer. If this was a change, check whether it was made.")

    async def _graphql(self, visit: Visit, mirror: Mirror) -> web.StreamResponse:
        request = GraphqlRequest(await _json_body(visit), visit.grant.repo)
        url = URL(graphql_url(self._api_url))
        if request.writes:
            return await self._write(visit, mirror, url, request.body, request.actions)
        for action in request.actions:
            await self._check(action, visit.grant, mirror)
        return await self._forward(visit, url, request.body, writes=False)

    async def _rest(self, visit: Visit, mirror: Mirror, path: str) -> web.StreamResponse:
        url = URL(f"{self._api_url}/repos/{visit.grant.repo}{quote(path)}", encoded=True)
        if visit.request.method != "GET":
            # With no query string, whose parameters GitHub would add to the body's.
            body = await _json_body(visit)
            actions = rest_rules.write_actions(visit.request.method, path, body, visit.grant.repo)
            return await self._write(visit, mirror, url, body, actions)
        rest_rules.check_read(path)
        response = await self._forward(visit, url.with_query(visit.request.query), None, writes=False)
        if rest_rules.DOWNLOADS.fullmatch(path) and (address := response.get(_REDIRECT)):
            return await self._download(visit, address)
        return response

    async def _write(
        self, visit: Visit, mirror: Mirror, url: URL, body: Json, actions: Sequence[Action]
    ) -> web.Response:
        # Read again, because the turn decides how long its body takes to arrive.
        grant = await visit.fresh_grant()
        if grant.capability != "write":
            raise Refuse(refusals.READ_ONLY_API)
        for action in actions:
            await self._check(action, grant, mirror)
        for action in actions:
            if isinstance(action, Say):
                await visit.record(Commenting(text_digest(action.text)))

        async def send() -> web.Response:
            try:
                return await self._forward(visit, url, body, writes=True)
            finally:
                # Whatever the answer was: it may have been lost, or asked for no field that names the PR.
                for opened in (action for action in actions if isinstance(action, OpenPr)):
                    with contextlib.suppress(DrewError, Unavailable):
                        for pr in await opened_by_drew(self._github, grant.repo, opened.head):
                            await visit.record(PrOpened(pr))

        return await to_the_end(send())

    async def _check(self, action: Action, grant: Grant, mirror: Mirror) -> None:
        match action:
            case InRepository(node_id):
                await self._pr_of_node(node_id, grant)
            case OnPr(target):
                if (await self._pr_of_node(target, grant) if isinstance(target, str) else target) not in grant.prs:
                    raise Refuse(refusals.not_our_pr(list(grant.prs)))
            case OpenPr(head):
                is_default = head == await mirror.default_branch()
                if refusal := refusals.default_branch(head) if is_default else grant.write_set.refusal(head):
                    raise Refuse(refusal)
            case Rerun(path):
                await self._check_rerun(path, grant, await mirror.default_branch())
            case Dispatch():
                await self._check_dispatch(action, grant, await mirror.default_branch())

    async def _pr_of_node(self, node_id: str, grant: Grant) -> int:
        if (number := await pr_of_node(self._github, grant.repo, node_id)) is None:
            raise Refuse(refusals.other_repository(grant.repo))
        return number

    async def _get(self, grant: Grant, path: str) -> Json:
        found: Json = (await self._github.rest(grant.repo, "GET", f"/repos/{grant.repo}{quote(path)}")).body
        return found

    async def _check_rerun(self, path: str, grant: Grant, default_branch: str) -> None:
        run = await self._get(grant, path)
        if "/jobs/" in path:
            run = await self._get(grant, f"/actions/runs/{run['run_id']}")
        from_fork = (run.get("head_repository") or {}).get("full_name", grant.repo).lower() != grant.repo.lower()
        # A run on the default branch may be a deployment, even when that branch is some PR's head.
        if from_fork or run.get("head_branch") not in set(grant.prs.values()) - {default_branch}:
            raise Refuse(refusals.not_our_pr(list(grant.prs)))

    async def _check_dispatch(self, dispatch: Dispatch, grant: Grant, default_branch: str) -> None:
        if self._review_workflow and dispatch.ref.removeprefix("refs/heads/") in (default_branch, *grant.prs.values()):
            workflow = await self._get(grant, f"/actions/workflows/{dispatch.workflow}")
            if workflow["path"].rpartition("/")[2] == self._review_workflow.rpartition("/")[2]:
                return
        raise Refuse(refusals.not_review_workflow(self._review_workflow))

    async def _forward(self, visit: Visit, url: URL, body: Json | None, writes: bool) -> web.Response:
        """A read goes with a token that cannot write, in a write turn too."""
        repo, headers = visit.grant.repo, _picked(visit.request.headers, _PASSED_UP)
        headers["authorization"] = f"Bearer {await self._github.token(repo, 'write' if writes else 'read')}"
        async with self._http.request(
            visit.request.method, url, json=body, headers=headers, allow_redirects=False, timeout=_TIMEOUT
        ) as upstream:
            if upstream.status == 401:
                self._github.forget(repo, "write" if writes else "read")
            passed = _picked(upstream.headers, _PASSED_DOWN)
            if "link" in passed:
                # GitHub names the next page by the repository's id, which the rules would refuse.
                passed["link"] = re.sub(r"/repositories/\d+", f"/repos/{repo}", passed["link"])
            content = _CLONE_TOKEN.sub(rb'\1""', await upstream.read())
            if body is None and "/actions/" in url.path and upstream.content_type == "application/json":
                # gh follows a run's `jobs_url`, and sends its token only to the host that it takes for GitHub.
                content = content.replace(f'"{self._api_url}/repos/'.encode(), b'"https://api.github.com/repos/')
            response = web.Response(status=upstream.status, headers=passed, body=content)
            response[_REDIRECT] = upstream.headers.get("location", "")
            return response

    async def _download(self, visit: Visit, address: str) -> web.StreamResponse:
        """The address is GitHub's own answer. It is signed, so it gets no token."""
        async with self._http.get(URL(address, encoded=True), allow_redirects=False, timeout=_DOWNLOAD_TIMEOUT) as file:
            response = web.StreamResponse(status=file.status, headers=_picked(file.headers, ("content-type",)))
            await response.prepare(visit.request)
            async for chunk in file.content.iter_any():
                await response.write(chunk)
            return response


def _picked(headers: Mapping[str, str], names: Sequence[str]) -> dict[str, str]:
    return {name: headers[name] for name in names if name in headers}


async def _json_body(visit: Visit) -> Json:
    data = await visit.request.read()
    try:
        if len(data) > _LARGEST_BODY_BYTES:
            raise ValueError("the body is over 1 MB")
        return msgspec.json.decode(data or b"{}", type=Json | None) or {}
    except (ValueError, RecursionError) as error:
        raise Refuse(refusals.unreadable(str(error))) from None


def github_error(status: int, message: str) -> web.Response:
    return web.json_response({"message": message}, status=status)
