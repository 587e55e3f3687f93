"""Commands that end or freeze nodes, and bring them back."""

from ringlab.cluster.backend import Backend
from ringlab.cluster.commands.base import NodeCommand
from ringlab.cluster.commands.draws import Draw, one_target
from ringlab.cluster.commands.effects import Effect
from ringlab.cluster.commands.machines import start_nodes
from ringlab.cluster.commands.parameters import flag
from ringlab.cluster.targets import nodes_that_fit


class KillCommand(NodeCommand[list[str]]):
    """End nodes as `kill -9` does. Their peers take 20 seconds or more to convict them."""

    name = button = "kill"
    examples = ("kill n2 east/rack1", "kill all --power-loss")
    effect = Effect.STOPS | Effect.CRASHES
    leaves = "down"
    draws = {"kill": Draw(one_target), "power_loss": Draw(one_target, power_loss=True)}

    power_loss: bool = flag(
        "Also lose unsynced writes, and leave the sockets hanging.", Effect.LOSES_UNSYNCED
    )

    def run(self, backend: Backend) -> list[str]:
        nodes = nodes_that_fit(backend, self.targets, backend.has_process, "not running")
        backend.kill(nodes, self.power_loss)
        return nodes

    def describe(self, result: list[str]) -> str:
        return f"{'Cut the power of' if self.power_loss else 'Killed'} {', '.join(result)}."


class StopCommand(NodeCommand[list[str]]):
    """Stop nodes gracefully. Their peers know at once."""

    name = "stop"
    examples = ("stop n2",)
    effect = Effect.STOPS
    leaves = "down"
    draws = {"stop": Draw(one_target)}

    def run(self, backend: Backend) -> list[str]:
        backend.stop(nodes := nodes_that_fit(backend, self.targets, backend.has_process, "not running"))
        return nodes

    def describe(self, result: list[str]) -> str:
        return f"Stopped {', '.join(result)}."


class StartCommand(NodeCommand[list[str]]):
    """Start nodes again, with the data that they had."""

    name = button = "start"
    examples = ("start n2",)

    def run(self, backend: Backend) -> list[str]:
        nodes = nodes_that_fit(
            backend, self.targets, lambda node: not backend.is_running(node), "already running"
        )
        start_nodes(backend, nodes)
        return nodes

    def describe(self, result: list[str]) -> str:
        return f"Started {', '.join(result)}."


class PauseCommand(NodeCommand[list[str]]):
    """Freeze nodes, as a long garbage collection does."""

    name = button = "pause"
    examples = ("pause n3",)
    effect = Effect.FREEZES
    leaves = "paused"
    draws = {"pause": Draw(one_target)}

    def run(self, backend: Backend) -> list[str]:
        nodes = nodes_that_fit(backend, self.targets, backend.is_awake, "paused or not running")
        backend.pause(nodes)
        return nodes

    def describe(self, result: list[str]) -> str:
        return f"Paused {', '.join(result)}."


class ResumeCommand(NodeCommand[list[str]]):
    """Let paused nodes go on."""

    name = button = "resume"
    examples = ("resume n3",)

    def run(self, backend: Backend) -> list[str]:
        backend.resume(nodes := nodes_that_fit(backend, self.targets, backend.is_paused, "not paused"))
        return nodes

    def describe(self, result: list[str]) -> str:
        return f"Resumed {', '.join(result)}."
