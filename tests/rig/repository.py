"""A real bare repository, and a teammate's clone from which to change it."""

import subprocess

FILES = {
    "README.md": "# shop\n",
    "cart.py": "def total(prices):\n    return sum(prices)\n",
}


def git(folder, *args, check=True):
    identity = ("-c", "user.name=Teammate", "-c", "user.email=teammate@example.com", "-c", "safe.directory=*")
    done = subprocess.run(["git", *identity, "-C", folder, *args], capture_output=True, text=True)
    assert not check or done.returncode == 0, done.stderr
    return done.stdout.strip()


class Repository:
    def __init__(self, folder, name="acme/shop", files=FILES):
        self.name = name
        self.path = folder / f"{name}.git"
        self.clone = folder / f"{name}.clone"
        for path in (self.path, self.clone):
            path.mkdir(parents=True)
        git(self.path, "init", "--quiet", "--bare", "--template=", "--initial-branch=main")
        git(self.clone, "init", "--quiet", "--template=", "--initial-branch=main")
        git(self.clone, "remote", "add", "origin", self.path)
        self._commit_and_push("main", files, "Start")

    def commit(self, branch, files, message="Change", start=None):
        """Adds a commit to `branch`. With `start`, the branch begins again there, by force if it must."""
        git(self.clone, "fetch", "--quiet", "--prune", "origin")
        start = start or (branch if self.head(branch) else "main")
        git(self.clone, "checkout", "--quiet", "--force", "-B", branch, self.head(start) or start)
        return self._commit_and_push(branch, files, message)

    def _commit_and_push(self, branch, files, message):
        for name, content in files.items():
            (self.clone / name).parent.mkdir(parents=True, exist_ok=True)
            (self.clone / name).write_text(content)
        git(self.clone, "add", "--all")
        git(self.clone, "commit", "--quiet", "--allow-empty", "--message", message)
        git(self.clone, "push", "--quiet", "--force", "origin", branch)
        return self.head(branch)

    def head(self, branch):
        return git(self.path, "rev-parse", "--verify", "--quiet", f"refs/heads/{branch}", check=False) or None

    def refs(self):
        return dict(line.split()[::-1] for line in git(self.path, "show-ref").splitlines())

    def read(self, branch, name):
        return git(self.path, "show", f"{branch}:{name}")
