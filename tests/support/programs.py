"""What the tests of programs in a simulation share."""

import threading
from functools import partial

from ringlab import Simulation


def run(main, seed=0, **options):
    """Runs a program that needs no data."""
    return Simulation(nodes=1, seed=seed).run(main, **options)


def together(*functions):
    threads = [threading.Thread(target=function) for function in functions]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def order_of_turns():
    lock, order = threading.Lock(), []

    def work(name):
        for _ in range(3):
            with lock:
                order.append(name)

    together(*(partial(work, name) for name in "abc"))
    return "".join(order)
