"""What people write on a pull request."""


class Writing:
    """Its subclasses give the `prefix` of the node id and the `anchor` of the address."""

    def __init__(self, pr, body, author):
        self.pr = pr
        self.repo = pr.repo
        self.body = body
        self.author = author
        self.created_at = self.updated_at = pr.github.now()
        self.edited_at = None
        self.database_id, self.node_id = pr.github.register(self.prefix, self)
        self.url = f"{pr.url}#{self.anchor}{self.database_id}"
        pr.touch()

    def edit(self, body):
        self.body = body
        newest = max(writing.updated_at for writing in [self, *self.pr.comments])
        self.edited_at = self.updated_at = self.pr.github.now(after=newest)


class Comment(Writing):
    prefix, anchor = "IC", "issuecomment-"
    minimized = False


class Review(Writing):
    prefix, anchor = "PRR", "pullrequestreview-"

    def __init__(self, pr, state, body, author):
        super().__init__(pr, body, author)
        self.oid = pr.head_oid
        self.submit(state)

    def submit(self, state):
        assert state in ("APPROVED", "CHANGES_REQUESTED", "COMMENTED", "DISMISSED", "PENDING"), state
        self.state = state
        if state != "PENDING" and self.author in self.pr.review_requests:
            self.pr.review_requests.remove(self.author)

    def dismiss(self):
        self.state = "DISMISSED"
        self.pr.touch()


class ReviewComment(Writing):
    prefix, anchor = "PRRC", "discussion_r"

    def __init__(self, thread, body, author, review):
        super().__init__(thread.pr, body, author)
        self.thread = thread
        self.review = review


class Thread:
    def __init__(self, pr, path, line):
        self.pr = pr
        self.repo = pr.repo
        self.path = path
        self.line = line
        self.oid = pr.head_oid
        self.comments = []
        self.resolved = False
        _, self.node_id = pr.github.register("PRRT", self)

    def reply(self, body, author="bob", review=None):
        self.comments.append(ReviewComment(self, body, author, review or self.pr.review("COMMENTED", author=author)))
        return self.comments[-1]

    def resolve(self):
        self.resolved = True

    def unresolve(self):
        self.resolved = False

    @property
    def outdated(self):
        head = self.pr.shown_head
        return head != self.oid and any(file.path == self.path for file in self.repo.git.changed_files(self.oid, head))
