"""The statements about roles and permissions.

`grammar` parses them into the `plans`, which are plain data. Whether one is valid or allowed depends on what
`system_auth` holds, so the node finds that out when it runs the statement.
"""
