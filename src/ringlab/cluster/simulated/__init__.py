"""A cluster whose nodes all run in this process, in virtual time.

`simulation` is the public class, and `backend` starts, kills and calls its nodes. Each node runs on a
`machine`, which keeps its disk across restarts. `client` stands in for a driver. The virtual loop, network
and disk themselves are in `ringlab.sim`.
"""
