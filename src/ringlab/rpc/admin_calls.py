"""The calls of proto/ringlab/rpc/admin.proto, as values that carry the types of their request and reply.

The same value names a call to a real node, over gRPC, and to a simulated one.
"""

from typing import Generic, TypeVar

from google.protobuf.message import Message
from msgspec import Struct

from ringlab.rpc import admin_pb2 as pb

Request = TypeVar("Request", bound=Message)
Reply = TypeVar("Reply", bound=Message)


class AdminCall(Struct, Generic[Request, Reply], frozen=True):
    """One call of a service. A call that streams its progress replies with the last of it."""

    name: str  # The method that answers the call.
    request: type[Request]
    reply: type[Reply]


STATUS = AdminCall("status", pb.StatusRequest, pb.StatusReply)
LOAD = AdminCall("load", pb.Nothing, pb.LoadReply)
METRICS = AdminCall("metrics", pb.Nothing, pb.MetricsReply)
LOCATE = AdminCall("locate", pb.LocateRequest, pb.LocateReply)
SCHEMA = AdminCall("schema", pb.Nothing, pb.SchemaReply)
INSPECT = AdminCall("inspect", pb.LocateRequest, pb.InspectReply)
REPORT_NODE = AdminCall("report_node", pb.Nothing, pb.Document)
REPORT_STORAGE = AdminCall("report_storage", pb.Nothing, pb.Document)
SET_FAULTS = AdminCall("set_faults", pb.Document, pb.Nothing)
SWITCH = AdminCall("switch", pb.SwitchRequest, pb.Nothing)
DRAIN = AdminCall("drain", pb.Nothing, pb.Nothing)
CORRUPT = AdminCall("corrupt", pb.Tables, pb.Corruption)
FLUSH = AdminCall("flush", pb.Tables, pb.Nothing)
COMPACT = AdminCall("compact", pb.Tables, pb.Nothing)
CLEANUP = AdminCall("cleanup", pb.Tables, pb.Nothing)
SCRUB = AdminCall("scrub", pb.Tables, pb.Corruption)
REPAIR = AdminCall("repair", pb.RepairRequest, pb.Progress)
REPLAY_BATCHLOG = AdminCall("replay_batchlog", pb.Nothing, pb.Nothing)
CANCEL_REPAIR = AdminCall("cancel_repair", pb.Nothing, pb.Cancelled)
REFRESH_SIZE_ESTIMATES = AdminCall("refresh_size_estimates", pb.Nothing, pb.Nothing)
LIST_SSTABLES = AdminCall("list_sstables", pb.Tables, pb.Document)
SNAPSHOT = AdminCall("snapshot", pb.SnapshotRequest, pb.Snapshots)
LIST_SNAPSHOTS = AdminCall("list_snapshots", pb.SnapshotRequest, pb.Snapshots)
CLEAR_SNAPSHOT = AdminCall("clear_snapshot", pb.SnapshotRequest, pb.Snapshots)
RESTORE = AdminCall("restore", pb.SnapshotRequest, pb.Snapshots)
CHANGE_RING = AdminCall("change_ring", pb.RingRequest, pb.Progress)
SET_RECORDING = AdminCall("set_recording", pb.Recording, pb.Nothing)
