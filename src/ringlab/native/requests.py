"""The parameters of QUERY and EXECUTE."""

from ringlab.cql.plans import Plan
from ringlab.model.consistency import Consistency
from ringlab.model.errors import InvalidRequest, ProtocolError
from ringlab.native.wire import Reader
from ringlab.node.statements import Options

_VALUES, _SKIP_METADATA, _PAGE_SIZE, _PAGING_STATE, _SERIAL, _TIMESTAMP, _NAMES = (
    1 << bit for bit in range(7)
)
_LEVELS = tuple(Consistency)
_NO_TIMESTAMP = -(2**63)


def read_options(body: Reader, plan: Plan) -> tuple[Options, bool]:
    """The options, and whether the client already has the result's metadata."""
    options = Options(_consistency(body))
    flags = body.byte()
    if flags & _VALUES and flags & _NAMES:
        named = {body.string(): body.value() for _ in range(body.short())}
        if missing := [variable.name for variable in plan.variables if variable.name not in named]:
            raise InvalidRequest(f"No value is bound to the marker {missing[0]}")
        options.values = [named[variable.name] for variable in plan.variables]
    elif flags & _VALUES:
        options.values = [body.value() for _ in range(body.short())]
    if flags & _PAGE_SIZE:
        options.page_size = body.integer()
    if flags & _PAGING_STATE:
        options.paging_state = body.nullable_bytes()
    if flags & _SERIAL:
        _consistency(body)  # Matters only to conditional statements, which are refused.
    if flags & _TIMESTAMP:
        options.timestamp = body.long()
        if options.timestamp == _NO_TIMESTAMP:
            raise ProtocolError(
                f"Out of bound timestamp, must be in [{_NO_TIMESTAMP + 1}, {-_NO_TIMESTAMP - 1}] "
                f"(got {_NO_TIMESTAMP})"
            )
    return options, bool(flags & _SKIP_METADATA)


def _consistency(body: Reader) -> Consistency:
    code = body.short()
    if code >= len(_LEVELS):
        raise ProtocolError(f"Unknown code {code} for a consistency level")
    return _LEVELS[code]
