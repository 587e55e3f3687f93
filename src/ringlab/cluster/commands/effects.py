"""What commands can do to a cluster, in the terms that other code reasons with."""

from enum import Flag, auto


class Effect(Flag):
    """A command declares its effects, and code that explains or cleans up after a run asks for them.

    If no member is true of a new fault, add one. Explanations blame a fault only for the effects that they
    ask about, so also add the new member to each group at the end that is true of it.
    """

    NONE = 0

    STOPS = auto()  # The node goes down.
    CRASHES = auto()  # The node goes down without finishing the writes that it has received.
    FREEZES = auto()  # The node keeps its connections, and answers nothing.

    LOSES_MESSAGES = auto()
    DELAYS_MESSAGES = auto()
    HOLDS_MESSAGES = auto()
    REPEATS_MESSAGES = auto()
    CUTS_NETWORK = auto()  # Messages that were already on their way are lost too.
    LOSES_PACKETS = auto()  # Messages come late, even after healing, or are lost with their connection.

    SETS_CLOCK = auto()
    STALLS_DISK = auto()  # A sync comes late, or fails.
    FILLS_DISK = auto()  # By its failure policies, the node may stop its services or die.
    LOSES_UNSYNCED = auto()
    CORRUPTS = auto()
    WIPES = auto()

    STOPS_GOSSIP = auto()  # Its peers take the node for down, although it runs.
    REFUSES_CLIENTS = auto()
    SWITCHES_HINTS = auto()
    SWITCHES_COMPACTION = auto()

    MOVES_RANGES = auto()  # Nodes that stay on the ring gain or lose ranges.
    DROPS_MOVED_DATA = auto()  # Nodes delete the data of ranges that they have lost.
    ABANDONS_DATA = auto()  # The node leaves the ring without handing its data over.
    RESTORES_OLD_DATA = auto()  # Data whose tombstones have gone since a snapshot comes back.

    HEALS = auto()
    UNPREDICTABLE = auto()  # A user's own function may do anything.

    DAMAGES_DATA = CORRUPTS | WIPES
    # These explain why a write did not reach the node.
    SILENCES = STOPS | FREEZES | STOPS_GOSSIP | FILLS_DISK
    # These explain why a write that reached the node was not stored.
    PREVENTS_STORING = CRASHES | FREEZES | STALLS_DISK | DAMAGES_DATA
    # Healing leaves a trace of these. A node's timestamps never go back, even when its clock does.
    OUTLIVES_HEALING = DAMAGES_DATA | SETS_CLOCK
