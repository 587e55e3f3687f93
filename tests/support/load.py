"""Open-loop load on a simulation, for the tests of its model of capacity."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from random import Random

from ringlab.model.capacity.costs import Costs

FREE = dict.fromkeys(asdict(Costs()).keys() - {"source"}, 0)
READ = "SELECT v FROM t WHERE k = 1 AND c = 1"
WRITE = "UPDATE t SET v = 1 WHERE k = 1 AND c = 1"


def costing(hardware=None, scale=1, **costs):
    """A capacity of one core without pauses, on which only the given work takes time."""
    hardware = {"cores": 1, "gc_pause": 0, "full_gc_pause": 0, "warm_up": 0, **(hardware or {})}
    return {"hardware": hardware, "costs": FREE | costs, "scale": scale}


@dataclass
class Answers:
    latencies: list = field(default_factory=list)
    errors: Counter = field(default_factory=Counter)

    @property
    def mean(self):
        return sum(self.latencies) / len(self.latencies)


def offer(cluster, cql, rate, seconds, **options):
    """Sends Poisson arrivals as time passes, and returns their answers, which fill in as they come."""
    answers, random, at = Answers(), Random(1), 0.0

    async def send():
        began = cluster.time
        try:
            await cluster.submit(cql, **options)
        except Exception as error:
            answers.errors[type(error).__name__] += 1
        else:
            answers.latencies.append(cluster.time - began)

    while (at := at + random.expovariate(rate)) < seconds:
        cluster.loop.call_later(at, lambda: cluster.loop.create_task(send()))
    return answers


def timed(cluster, action, *arguments, **options):
    began = cluster.time
    action(*arguments, **options)
    return cluster.time - began
