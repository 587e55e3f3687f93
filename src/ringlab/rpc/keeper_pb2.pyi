from ringlab.rpc import admin_pb2 as _admin_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class SurveyReply(_message.Message):
    __slots__ = ("incarnation", "manifest", "pid", "paused", "tally", "entered", "switched", "ring")
    class TallyEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    INCARNATION_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_FIELD_NUMBER: _ClassVar[int]
    PID_FIELD_NUMBER: _ClassVar[int]
    PAUSED_FIELD_NUMBER: _ClassVar[int]
    TALLY_FIELD_NUMBER: _ClassVar[int]
    ENTERED_FIELD_NUMBER: _ClassVar[int]
    SWITCHED_FIELD_NUMBER: _ClassVar[int]
    RING_FIELD_NUMBER: _ClassVar[int]
    incarnation: str
    manifest: bytes
    pid: int
    paused: bool
    tally: _containers.ScalarMap[str, int]
    entered: bool
    switched: bytes
    ring: bytes
    def __init__(self, incarnation: _Optional[str] = ..., manifest: _Optional[bytes] = ..., pid: _Optional[int] = ..., paused: _Optional[bool] = ..., tally: _Optional[_Mapping[str, int]] = ..., entered: _Optional[bool] = ..., switched: _Optional[bytes] = ..., ring: _Optional[bytes] = ...) -> None: ...

class ActRequest(_message.Message):
    __slots__ = ("action",)
    class Action(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        NONE: _ClassVar[ActRequest.Action]
        START: _ClassVar[ActRequest.Action]
        STOP: _ClassVar[ActRequest.Action]
        KILL: _ClassVar[ActRequest.Action]
        CUT_POWER: _ClassVar[ActRequest.Action]
        PAUSE: _ClassVar[ActRequest.Action]
        RESUME: _ClassVar[ActRequest.Action]
        WIPE: _ClassVar[ActRequest.Action]
        DISCARD: _ClassVar[ActRequest.Action]
        LOSE_DISK: _ClassVar[ActRequest.Action]
    NONE: ActRequest.Action
    START: ActRequest.Action
    STOP: ActRequest.Action
    KILL: ActRequest.Action
    CUT_POWER: ActRequest.Action
    PAUSE: ActRequest.Action
    RESUME: ActRequest.Action
    WIPE: ActRequest.Action
    DISCARD: ActRequest.Action
    LOSE_DISK: ActRequest.Action
    ACTION_FIELD_NUMBER: _ClassVar[int]
    action: ActRequest.Action
    def __init__(self, action: _Optional[_Union[ActRequest.Action, str]] = ...) -> None: ...

class LogReply(_message.Message):
    __slots__ = ("lines",)
    LINES_FIELD_NUMBER: _ClassVar[int]
    lines: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, lines: _Optional[_Iterable[str]] = ...) -> None: ...

class HoldRequest(_message.Message):
    __slots__ = ("lock", "wait_s")
    class Lock(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        MANIFEST: _ClassVar[HoldRequest.Lock]
        JOINING: _ClassVar[HoldRequest.Lock]
        EVENTS: _ClassVar[HoldRequest.Lock]
    MANIFEST: HoldRequest.Lock
    JOINING: HoldRequest.Lock
    EVENTS: HoldRequest.Lock
    LOCK_FIELD_NUMBER: _ClassVar[int]
    WAIT_S_FIELD_NUMBER: _ClassVar[int]
    lock: HoldRequest.Lock
    wait_s: float
    def __init__(self, lock: _Optional[_Union[HoldRequest.Lock, str]] = ..., wait_s: _Optional[float] = ...) -> None: ...
