"""The ways in which GitHub says no, each with its REST status and its GraphQL error type."""


class Refusal(Exception):
    def __init__(self, status, message, type="UNPROCESSABLE"):
        super().__init__(message)
        self.status = status
        self.type = type

    def rest_body(self):
        if self.status == 422:
            return {"message": "Validation Failed", "errors": [{"code": "custom", "message": str(self)}]}
        return {"message": "Not Found" if self.status == 404 else str(self), "status": str(self.status)}


def not_found(message="Not Found"):
    return Refusal(404, message, "NOT_FOUND")


def forbidden(message="Resource not accessible by integration"):
    return Refusal(403, message, "FORBIDDEN")


def invalid(message):
    return Refusal(422, message)


def broken():
    return Refusal(500, "Something went wrong while executing your query.", "INTERNAL")


def found(thing, message="Not Found"):
    if thing is None:
        raise not_found(message)
    return thing
