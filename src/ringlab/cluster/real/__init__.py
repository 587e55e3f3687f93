"""What clusters of real processes share, whether the processes are local or deployed.

`base` has the public methods for drivers and cqlsh. `backend` keeps the cluster's state in a manifest and
calls nodes over gRPC, and `local_backend` completes it for processes on this machine. The other files connect
outside tools: the Python driver, Prometheus, TLS, and programs that read environment variables.
"""
