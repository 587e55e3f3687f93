"""How far this node has built each materialized view."""

from msgspec import Struct, msgpack

from ringlab.host.disk import Disk
from ringlab.ring.ranges import TokenRange
from ringlab.storage.files.names import VIEW_BUILDS_FILE
from ringlab.storage.files.record_log import OnDamage, RecordLog


class ViewBuild(Struct):
    """The state of one view's build. The names of these fields are stored."""

    ranges: list[TokenRange] = []  # The ranges of the base that are done, until all are.
    keys_built: int = 0
    is_built: bool = False
    is_announced: bool = False  # Whether `system_distributed.view_build_status` says that it is built.


class ViewBuilds(dict[bytes, ViewBuild]):
    """The builds, by the view's id. A view that is not here has yet to be built."""

    def __init__(self, disk: Disk) -> None:
        self._log = RecordLog(disk, VIEW_BUILDS_FILE)

    def load(self, on_damage: OnDamage) -> None:
        for record in self._log.replay(on_damage):
            self.update(msgpack.decode(record, type=dict[bytes, ViewBuild]))

    async def save(self) -> None:
        await self._log.rewrite([msgpack.encode(dict(self))])
