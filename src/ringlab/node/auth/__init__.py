"""Logins, roles and permissions, which are rows of the replicated keyspace `system_auth`.

A node reads and writes those rows as a client would, so a login fails when too few of their replicas are up.
Only the cluster's own login, the *operator*, needs none of them.

`tables` runs the queries, for `roles` and `grants`. `authenticator` checks passwords, with `passwords`, and
`authorizer` checks permissions. Each keeps what it has read in a `cache`. `statements` runs CREATE ROLE,
GRANT and their kin, and `service` joins all these. A node imports this package only when it needs it.
"""
