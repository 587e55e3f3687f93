"""`ccmlib.node`."""

from ringlab.ccm.errors import NodeError, ToolError
from ringlab.ccm.errors import WaitTimeout as TimeoutError
from ringlab.ccm.node import CcmNode as Node
from ringlab.ccm.node import CcmStatus as Status

__all__ = ["Node", "NodeError", "Status", "TimeoutError", "ToolError"]
