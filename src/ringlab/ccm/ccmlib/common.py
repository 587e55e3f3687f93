"""`ccmlib.common`."""

from ringlab.ccm.errors import ArgumentError, CCMError, LoadError, UnavailableSocketError
from ringlab.ccm.errors import WaitTimeout as TimeoutError
from ringlab.ccm.folders import current_cluster_name, get_default_path, switch_cluster
from ringlab.ccm.logs import wait_for_any_log
from ringlab.ccm.options import merge_configuration, parse_interface, parse_settings

__all__ = [
    "ArgumentError",
    "CCMError",
    "LoadError",
    "TimeoutError",
    "UnavailableSocketError",
    "current_cluster_name",
    "get_default_path",
    "is_win",
    "merge_configuration",
    "parse_interface",
    "parse_settings",
    "switch_cluster",
    "wait_for_any_log",
]


def is_win() -> bool:
    """ringlab does not run on Windows."""
    return False
