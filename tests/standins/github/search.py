"""Search over everything that a token can read."""

from collections import defaultdict


def _parse(query):
    qualifiers, words = defaultdict(list), []
    for term in query.lower().replace("(", " ").replace(")", " ").replace('"', "").split():
        name, colon, value = term.partition(":")
        if colon:
            qualifiers["is" if name in ("state", "type") else name].append(value)
        else:
            words.append(term)
    return qualifiers, words


def _allows(wanted, value):
    return not wanted or (value or "").lower() in wanted


def repositories(caller, query):
    _, words = _parse(query)
    return [repo for repo in _scope(caller, query) if all(word in repo.name.lower() for word in words)]


def _scope(caller, query):
    qualifiers, _ = _parse(query)
    # Several of these widen a search; they do not narrow it.
    places = {*qualifiers["repo"], *qualifiers["org"], *qualifiers["user"]}
    return [repo for repo in caller.visible_repos() if _allows(places, repo.name) or _allows(places, repo.owner)]


def pull_requests(caller, query):
    qualifiers, words = _parse(query.replace("@me", caller.login))

    def matches(pr):
        traits = {"pr", pr.state.lower(), "open" if pr.state == "OPEN" else "closed"}
        return (
            traits.issuperset(qualifiers["is"])
            and all(_allows(qualifiers[name], getattr(pr, name)) for name in ("author", "head", "base"))
            and all(word in f"{pr.title} {pr.body}".lower() for word in words)
        )

    repos = [repo for repo in _scope(caller, query) if caller.may(repo, "pull_requests")]
    return [pr for repo in repos for pr in repo.pulls.values() if matches(pr)]
