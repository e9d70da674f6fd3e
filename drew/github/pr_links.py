"""Pull requests, as people refer to them."""

import re

from drew.errors import DrewError
from drew.github.mentions import find_mentions
from drew.model.prs.pr_key import PrKey


def find_links(text: str, web_url: str) -> list[PrKey]:
    links = (mention for mention in find_mentions(text, web_url) if mention.form == "link")
    return list(dict.fromkeys(PrKey(link.repo, link.number) for link in links))


def parse_pr(typed: str, repo: str, web_url: str) -> PrKey:
    """One pull request from a command line: a number in `repo`, or a link."""
    links = find_links(re.sub(r"^#?(?=\d+$)", f"{repo}#", typed.strip()), web_url)
    if len(links) != 1:
        raise DrewError(f'"{typed}" is not a pull request. Give its number, owner/repo#number, or its link.')
    return links[0]
