"""Exploration: a user's own program in a simulation, once for each seed, under faults that the seed draws.

A test lasts milliseconds, so faults are drawn at its statements and not by the clock. `drawing` decides which
statements are struck, `kinds` says what can strike them, and `simulation` does it. `runs` plays one seed, and
`symptoms` tells one way of failing from another. `investigation` replays a failure and shrinks it, and
`report` and `page` present it. `search` does all this for a function, and the pytest plugin for a test.

    result = explore(check_the_shop, seeds=200)
    print(result)
"""
