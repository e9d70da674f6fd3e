"""The name of a pull request."""

from drew.model.stored import Stored


class PrKey(Stored, frozen=True):
    """`repo` is in lower case, as GitHub ignores the case of names."""

    repo: str
    number: int

    def __str__(self) -> str:
        return f"{self.repo}#{self.number}"
