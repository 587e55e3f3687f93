"""How a check fails."""


class Failure(Exception):
    """The cluster broke a promise. `check` names the promise, and is the same for failures of one kind."""

    def __init__(self, check, details):
        super().__init__(f"{check}: {details}")
        self.check = check
