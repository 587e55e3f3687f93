"""`ccmlib.dse_cluster`, which suites import even when they test Cassandra."""

from ringlab.ccm.errors import refuse


class DseCluster:
    """Refuses to be made."""

    def __init__(self, *arguments: object, **keywords: object) -> None:
        refuse("DataStax Enterprise")
