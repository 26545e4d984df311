"""What is raised to refuse a request."""

from starlette.exceptions import HTTPException


class Refused(HTTPException):
    def __init__(
        self,
        status: int,
        error: str,
        field: str | None = None,
        headers: dict[str, str] | None = None,
    ) -> None:
        super().__init__(status, f"{field}: {error}" if field else error, headers)
        self.field = field
