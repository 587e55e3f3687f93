"""ccm's exceptions."""

from typing import NoReturn


class CCMError(Exception):
    """The base of the errors that concern a cluster's description."""


class LoadError(CCMError):
    """A stored cluster cannot be read."""


class ArgumentError(CCMError):
    """An argument is wrong, or asks for something that ringlab cannot do."""


class UnavailableSocketError(CCMError):
    """A node's port is taken, or this machine lacks its address."""


class NodeError(Exception):
    """A node cannot start or stop."""

    def __init__(self, msg: str, process: object = None) -> None:
        super().__init__(msg)
        self.process = process


class WaitTimeout(Exception):
    """Something that was waited for did not happen in time. ccm calls this TimeoutError."""


class ToolError(Exception):
    """nodetool or cqlsh has failed."""

    def __init__(self, command: object, exit_status: int, stdout: str = "", stderr: str = "") -> None:
        super().__init__(f"{command} failed with exit status: {exit_status}\n{stdout}{stderr}".rstrip())
        self.command, self.exit_status, self.stdout, self.stderr = command, exit_status, stdout, stderr


def refuse(what: str) -> NoReturn:
    raise ArgumentError(f"ringlab's ccm does not support {what}")


def refuse_given(**arguments: object) -> None:
    """Refuses the first of these arguments that has a value."""
    for name, value in arguments.items():
        if value:
            refuse(name)


def missing_attribute(owner: str, name: str) -> AttributeError:
    return AttributeError(f"ringlab's ccmlib does not support {owner}.{name}")
