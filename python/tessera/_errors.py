"""The exceptions, one for each cause that a program may want to handle."""


class Error(Exception):
    """A call failed. The text names the cause."""


class InvalidArgumentError(Error, ValueError):
    pass


class NotFoundError(Error, FileNotFoundError):
    pass


class DeadlineError(Error, TimeoutError):
    pass


class ResourceExhaustedError(Error):
    """It does not fit the daemon's budget, or this client's share of it."""


class UnavailableError(Error):
    """No daemon answers."""


# By TesseraStatus. Any other is a plain Error.
BY_STATUS: dict[int, type[Error]] = {
    3: InvalidArgumentError,
    4: DeadlineError,
    5: NotFoundError,
    8: ResourceExhaustedError,
    11: InvalidArgumentError,
    14: UnavailableError,
}
