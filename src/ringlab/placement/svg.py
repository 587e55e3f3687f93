"""Draws a layout, or a change from one to another, as a picture for a slide."""

from collections.abc import Sequence

from ringlab.config.arguments import checked
from ringlab.placement.layout import Layout
from ringlab.placement.moves import movement
from ringlab.placement.picture.slide import slide
from ringlab.placement.walk import ReplicaWalk
from ringlab.util.terminal_table import percent
from ringlab.util.user_errors import UsageError


@checked
def draw_ring(
    layout: Layout,
    after: Layout | None = None,
    *,
    highlight: str | Sequence[str] = (),
    key: ReplicaWalk | None = None,
) -> str:
    """Returns a standalone SVG document, with a ring for each datacenter.

    With `after`, it shows both layouts, and singles out the copies that move. `highlight` singles out nodes,
    racks or datacenters, and `key` the replicas of what `layout.where` found.
    """
    targets = [highlight] if isinstance(highlight, str) else highlight
    if key and (after or targets):
        raise UsageError("a key is drawn by itself, without a change or a highlight")
    if key:
        if layout.placement.replicas(key.token) != key.replicas:
            raise UsageError("that key was looked up in another layout")
        lines = [
            layout.headline,
            f"The line marks token {key.token}, which is held by {', '.join(key.replicas)}.",
        ]
        return slide("Who holds the key", lines, layout.placement, None, key.replicas, key.token)
    both = {member.name: member for each in (layout, after) if each for member in each.members}
    nodes = Layout(tuple(both.values()), layout.strategy).named(*targets)
    chosen = [f"Only the copies on {', '.join(targets)} are in full colour."] if nodes else []
    if after is None:
        return slide("Who holds the ring", [layout.headline, *chosen], layout.placement, None, nodes)
    moved = (
        f"{percent(movement(layout, after).moved)} of the copies are new to their nodes. In full colour "
        "are the copies that are given up, before, and those that are streamed in, after."
    )
    lines = [f"Before: {layout.headline}.", f"After: {after.headline}.", moved, *chosen]
    return slide("What moves", lines, layout.placement, after.placement, nodes)
