"""Errors that the user can correct. Any other exception is a bug."""


class WhytacError(Exception):
    """Invalid input or an unusable environment. The message names the cause."""


class SourceError(WhytacError):
    """An error at the 1-based `line` of the user's `file`, described by `cause`."""

    def __init__(self, file: str, line: int, cause: str) -> None:
        super().__init__(file, line, cause)
        self.file, self.line, self.cause = file, line, cause

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.cause}"
