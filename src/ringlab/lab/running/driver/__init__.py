"""What a driver does between an application and a cluster, for the clients of an experiment.

`routing` orders the hosts for each statement, and `execution` sends it to them, with the retries that
`retry_policies` allows. `monitor` marks hosts down and up, from what it hears on each `connection`.
"""
