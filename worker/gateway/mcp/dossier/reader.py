"""What GitHub says of a pull request. A part that cannot be read becomes a gap, and the others are still given."""

import contextlib
from collections.abc import Iterator
from urllib.parse import quote

from drew.dossier.facts import Issue, Outline, Part, Standing, Thread, Writing
from drew.errors import DrewError, Unavailable
from drew.github.checks.current import current_checks
from drew.github.checks.shapes import jobs_in_rollup
from drew.github.snapshot import Check
from drew.github.values import Json, dig, nodes
from drew.reviews.history import History, history_of
from worker.gateway.github.metered import MeteredGitHub
from worker.gateway.mcp.dossier import queries
from worker.git.command import GitFailed
from worker.github.pr_lookup import owner_and_name

_MOST_PAGES = 20
_MOST_PEOPLE = 25
_TOO_MANY = "There are too many to read."
# A check is still known by its name and state without these.
_DISPENSABLE_FIELDS = ("app", "workflowRun")


class PrReader:
    def __init__(self, github: MeteredGitHub, number: int) -> None:
        self.gaps: dict[Part, str] = {}
        self._github = github
        self._number = number
        self._variables: Json = {**owner_and_name(github.scope.name), "number": number}
        self._standings: dict[str, Standing] = {}

    @contextlib.contextmanager
    def reading(self, *parts: Part) -> Iterator[None]:
        try:
            yield
        except (DrewError, Unavailable, GitFailed) as error:
            # git's own words may name a path of the host.
            cause = "DREW's copy of the repository could not be read." if isinstance(error, GitFailed) else str(error)
            self.gaps |= dict.fromkeys(parts, cause)

    async def outline(self) -> Outline:
        answer = await self._github.graphql(queries.OUTLINE, **self._variables)
        if not (pr := dig(answer, "data", "repository", "pullRequest")):
            error: Json = next(iter(answer.get("errors") or ()), {})
            if error.get("type") == "NOT_FOUND":
                raise DrewError(f"{self._github.scope.name} has no pull request #{self._number}. It may be an issue.")
            problem = DrewError if error.get("type") in ("FORBIDDEN", "INSUFFICIENT_SCOPES") else Unavailable
            raise problem(f"GitHub does not show #{self._number}: {error.get('message', 'it gave no reason')}.")
        is_open, base_tip = pr["state"] == "OPEN", dig(pr, "baseRef", "target", "oid") or pr["baseRefOid"]
        return Outline(
            number=pr["number"],
            state="draft" if is_open and pr["isDraft"] else pr["state"].lower(),
            title=pr["title"],
            description=await self._writing(pr),
            base=pr["baseRefName"],
            # After a merge the base's tip has the head in it, and a comparison with that is empty.
            base_commit=base_tip if is_open else pr["baseRefOid"],
            rules_commit=base_tip,
            branch="" if pr["isCrossRepository"] else pr["headRefName"],
            head=pr["headRefOid"],
        )

    async def checks(self) -> list[Check]:
        contexts = await self._nodes("checks", queries.CHECKS, "statusCheckRollup", "contexts")
        return current_checks(jobs_in_rollup(contexts))

    async def issues(self) -> list[Issue]:
        """A pull request can close an issue of any repository, and a personal token can read that too."""
        return [
            Issue(issue["number"], issue["state"].lower(), issue["title"], await self._writing(issue))
            for issue in await self._nodes("issues", queries.ISSUES, "closingIssuesReferences")
            if self._github.scope.contains_url(issue["url"])
        ]

    async def threads(self) -> list[Thread]:
        threads = [await self._thread(node) for node in await self._nodes("threads", queries.THREADS, "reviewThreads")]
        return [thread for thread in threads if thread.comments]

    async def _thread(self, thread: Json) -> Thread:
        listed = {comment["url"]: comment for key in ("opening", "comments") for comment in nodes(thread, key)}
        # With a personal token, GitHub also shows that person's unsent drafts.
        sent = [comment for comment in listed.values() if dig(comment, "pullRequestReview", "state") != "PENDING"]
        return Thread(
            id=thread["id"],
            path=thread["path"],
            line=thread["line"] or thread["originalLine"] or 0,
            is_outdated=thread["isOutdated"],
            is_resolved=thread["isResolved"],
            comments=[await self._writing(comment, looks_up=not thread["isResolved"]) for comment in sent],
            comments_left_out=max(0, (dig(thread, "comments", "totalCount") or 0) - len(listed)),
        )

    async def discussion(self) -> tuple[History | None, list[Writing]]:
        """DREW's earlier reviews, and what was said outside the threads."""
        reviews = await self._listed(f"/pulls/{self._number}/reviews", "history", "conversation")
        inline = await self._listed(f"/pulls/{self._number}/comments", "history") if reviews else []
        comments = await self._listed(f"/issues/{self._number}/comments", "conversation")
        if not self._github.scope.login:
            self.gaps["history"] = "GitHub has not said which account DREW has."
        history = None if "history" in self.gaps else history_of(self._github.scope.login, reviews, inline, comments)
        sent = [one for one in reviews if one["state"] != "PENDING" and (one["body"] or one["state"] != "COMMENTED")]
        said = sorted((*sent, *comments), key=lambda one: one.get("submitted_at") or one.get("created_at") or "")
        # The newest first, because only so many people are looked up.
        return history, [await self._rest_writing(one) for one in reversed(said)][::-1]

    async def _nodes(self, part: Part, query: str, *path: str) -> list[Json]:
        found: list[Json] = []
        after = None
        with self.reading(part):
            for _ in range(_MOST_PAGES):
                answer = await self._github.graphql(query, **self._variables, after=after)
                for error in answer.get("errors") or ():
                    if (error.get("path") or [""])[-1] not in _DISPENSABLE_FIELDS:
                        self.gaps[part] = str(error.get("message"))
                connection = dig(answer, "data", "repository", "pullRequest", *path)
                found += nodes(connection)
                if not dig(connection, "pageInfo", "hasNextPage"):
                    return found
                after = connection["pageInfo"]["endCursor"]
            self.gaps[part] = _TOO_MANY
        return found

    async def _listed(self, path: str, *parts: Part) -> list[Json]:
        found: list[Json] = []
        with self.reading(*parts):
            for page in range(1, _MOST_PAGES + 1):
                answer = await self._github.rest("GET", f"{path}?per_page=100&page={page}")
                found += answer.body
                if 'rel="next"' not in answer.headers.get("link", ""):
                    return found
            self.gaps |= dict.fromkeys(parts, _TOO_MANY)
        return found

    async def _writing(self, node: Json, looks_up: bool = True) -> Writing:
        login = dig(node, "author", "login") or ""
        # REST's spelling, by which no person can pass for a bot.
        login += "[bot]" if dig(node, "author", "__typename") == "Bot" else ""
        standing = await self._standing(login) if looks_up else "access unknown"
        return Writing(login or "ghost", standing, node["body"] or "", node["url"])

    async def _rest_writing(self, item: Json) -> Writing:
        login, verdict = dig(item, "user", "login") or "", item.get("state", "").lower().replace("_", " ")
        return Writing(login or "ghost", await self._standing(login), item["body"] or "", item["html_url"], verdict)

    async def _standing(self, login: str) -> Standing:
        """`authorAssociation` will not do: a member may lack write access, and a private member shows as none."""
        if not login:
            return "outsider"
        if login.lower() == self._github.scope.login.lower():
            return "your account"
        if login.endswith("[bot]"):
            return "bot"
        if login not in self._standings and len(self._standings) < _MOST_PEOPLE:
            self._standings[login] = "access unknown"
            with contextlib.suppress(DrewError, Unavailable):
                answer = await self._github.rest("GET", f"/collaborators/{quote(login, safe='')}/permission")
                self._standings[login] = "writer" if answer.body["permission"] in ("admin", "write") else "outsider"
        return self._standings.get(login, "access unknown")
