import asyncio

from ringlab.sim.disk import MemoryDisk
from ringlab.sim.host import SimulatedHost
from ringlab.sim.loop import VirtualLoop


def test_a_bug_in_a_task_is_reported_and_spares_the_caller():
    loop, reported, quotients = VirtualLoop(), [], []
    loop.call_exception_handler = lambda news: reported.append(type(news["exception"]))
    host = SimulatedHost(loop, "n1", MemoryDisk(), 0)

    async def divide(divisor):
        quotient = 6 // divisor
        await host.sleep(1)
        quotients.append(quotient)

    def start_all():
        for divisor in (2, 0, 3):
            host.spawn(divide(divisor))

    loop.call_soon(start_all)
    loop.run(asyncio.sleep(2))
    assert (quotients, reported) == ([3, 2], [ZeroDivisionError])
