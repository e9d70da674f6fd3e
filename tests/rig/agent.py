"""Shell commands for a scripted agent."""

import json
import shlex


def commit(name="fix.py", content="fixed"):
    return f"mkdir -p $(dirname {name}) && echo {content} > {name} && git add -A && git commit -qm 'Change {name}'"


def push_new(branch, name="fix.py"):
    return f"git switch -qc {branch} --no-track && {commit(name)} && git push -q origin {branch}"


def api(path, body):
    """A POST to GitHub through the gateway, for machines that have no gh."""
    code = (
        "import os, sys, urllib.request as web; "
        "headers = {'Authorization': 'token ' + os.environ['GH_TOKEN']}; "
        "web.urlopen(web.Request(os.environ['DREW_GATEWAY_URL'] + sys.argv[1], sys.argv[2].encode(), headers))"
    )
    return f'python3 -c "{code}" {path} {shlex.quote(json.dumps(body))}'


def open_pr(branch, title="Fix", base="main", **more):
    return api("/repos/acme/shop/pulls", {"head": branch, "base": base, "title": title, **more})
