"""ringlab's classes under ccm's names. `ringlab exec --ccm` makes this package importable as `ccmlib`."""

from importlib.util import find_spec

if find_spec("ringlab") is None:
    raise ImportError("this ccmlib is ringlab's, so ringlab must be installed for the Python that imports it")
