"""What commands can do to a cluster, in the terms that other code reasons with."""

from enum import Flag, auto


class Effect(Flag):
    """A command declares its effects, and code that explains or cleans up after a run asks for them."""

    NONE = 0

    STOPS = auto()  # The node goes down.
    CRASHES = auto()  # The node goes down without finishing the writes that it has received.
    FREEZES = auto()  # The node keeps its connections, and answers nothing.

    LOSES_MESSAGES = auto()
    DELAYS_MESSAGES = auto()
    HOLDS_MESSAGES = auto()
    REPEATS_MESSAGES = auto()
    CUTS_NETWORK = auto()  # Messages that were already on their way are lost too.

    SETS_CLOCK = auto()
    STALLS_DISK = auto()  # A sync comes late, or fails.
    LOSES_UNSYNCED = auto()
    CORRUPTS = auto()
    WIPES = auto()

    MOVES_RANGES = auto()  # Nodes that stay on the ring gain or lose ranges.
    DROPS_MOVED_DATA = auto()  # Nodes delete the data of ranges that they have lost.
    ABANDONS_DATA = auto()  # The node leaves the ring without handing its data over.

    HEALS = auto()
    UNPREDICTABLE = auto()  # A user's own function may do anything.

    DAMAGES_DATA = CORRUPTS | WIPES
    # Healing leaves a trace of these. A node's timestamps never go back, even when its clock does.
    OUTLIVES_HEALING = DAMAGES_DATA | SETS_CLOCK
