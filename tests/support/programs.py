"""What the tests of programs in a simulation share."""

import threading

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
