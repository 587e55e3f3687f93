from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class StatusRequest(_message.Message):
    __slots__ = ("keyspace",)
    KEYSPACE_FIELD_NUMBER: _ClassVar[int]
    keyspace: str
    def __init__(self, keyspace: _Optional[str] = ...) -> None: ...

class StatusReply(_message.Message):
    __slots__ = ("nodes",)
    class Node(_message.Message):
        __slots__ = ("name", "up", "owns")
        NAME_FIELD_NUMBER: _ClassVar[int]
        UP_FIELD_NUMBER: _ClassVar[int]
        OWNS_FIELD_NUMBER: _ClassVar[int]
        name: str
        up: bool
        owns: float
        def __init__(self, name: _Optional[str] = ..., up: _Optional[bool] = ..., owns: _Optional[float] = ...) -> None: ...
    NODES_FIELD_NUMBER: _ClassVar[int]
    nodes: _containers.RepeatedCompositeFieldContainer[StatusReply.Node]
    def __init__(self, nodes: _Optional[_Iterable[_Union[StatusReply.Node, _Mapping]]] = ...) -> None: ...

class LocateRequest(_message.Message):
    __slots__ = ("table", "key")
    TABLE_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    table: str
    key: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, table: _Optional[str] = ..., key: _Optional[_Iterable[str]] = ...) -> None: ...

class LocateReply(_message.Message):
    __slots__ = ("token", "replicas")
    TOKEN_FIELD_NUMBER: _ClassVar[int]
    REPLICAS_FIELD_NUMBER: _ClassVar[int]
    token: int
    replicas: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, token: _Optional[int] = ..., replicas: _Optional[_Iterable[str]] = ...) -> None: ...
