"""Permissions, and the resources that they are granted on. Resources form trees, and a grant is inherited."""

from typing import Final, Literal, NamedTuple, get_args

Permission = Literal[
    "CREATE", "ALTER", "DROP", "SELECT", "MODIFY",
    "AUTHORIZE", "DESCRIBE", "EXECUTE", "UNMASK", "SELECT_MASKED",
]  # fmt: skip
PERMISSIONS: Final[tuple[Permission, ...]] = get_args(Permission)  # In the order that Cassandra lists them.

_ALL_TABLES: Final = "*"


class _Tree(NamedTuple):
    """The resources under one root."""

    java_class: str
    spellings: tuple[str, ...]  # For each depth, as errors and LIST PERMISSIONS show the resource.
    permissions: frozenset[Permission]


_CHANGES: Final[frozenset[Permission]] = frozenset(("CREATE", "ALTER", "DROP", "AUTHORIZE"))
_TREES: Final = {
    "data": _Tree(
        "DataResource",
        ("<all keyspaces>", "<keyspace {}>", "<table {}.{}>"),
        _CHANGES.union(("SELECT", "MODIFY", "UNMASK", "SELECT_MASKED")),
    ),
    "roles": _Tree("RoleResource", ("<all roles>", "<role {}>"), _CHANGES.union(("DESCRIBE",))),
    "functions": _Tree(
        "FunctionResource",
        ("<all functions>", "<all functions in {}>", "<function {}.{}>"),
        _CHANGES.union(("EXECUTE",)),
    ),
    "mbean": _Tree(
        "JMXResource",
        ("<all mbeans>", "<mbean {}>"),
        frozenset(("AUTHORIZE", "DESCRIBE", "EXECUTE", "MODIFY", "SELECT")),
    ),
}


class Resource(NamedTuple):
    """A keyspace, a table, a role, a function or an MBean, or a group of them."""

    root: str  # A key of `_TREES`.
    path: tuple[str, ...] = ()

    @staticmethod
    def keyspace(name: str) -> "Resource":
        return Resource("data", (name,))

    @staticmethod
    def all_tables(keyspace: str) -> "Resource":
        return Resource("data", (keyspace, _ALL_TABLES))

    @staticmethod
    def table(keyspace: str, name: str) -> "Resource":
        return Resource("data", (keyspace, name))

    @staticmethod
    def functions_in(keyspace: str) -> "Resource":
        return Resource("functions", (keyspace,))

    @staticmethod
    def role(name: str) -> "Resource":
        return Resource("roles", (name,))

    @staticmethod
    def named(name: str) -> "Resource | None":
        """Reads a stored `name`. A user may have written any text there, which then gives None."""
        root = name.partition("/")[0]
        if root not in _TREES:
            return None
        return Resource(root, tuple(name.split("/", len(_TREES[root].spellings) - 1)[1:]))

    @property
    def name(self) -> str:
        """The name under which `system_auth` stores it."""
        return "/".join((self.root, *self.path))

    @property
    def java_class(self) -> str:
        return _TREES[self.root].java_class

    @property
    def data_keyspace(self) -> str | None:
        """The keyspace, if this is one, or its tables, or one of them."""
        return self.path[0] if self.root == "data" and self.path else None

    @property
    def is_table(self) -> bool:
        return self.root == "data" and len(self.path) == 2 and self.path[1] != _ALL_TABLES

    @property
    def permissions(self) -> frozenset[Permission]:
        """Those that can be granted on it. CREATE applies only to what has children."""
        tree = _TREES[self.root]
        is_leaf = len(self.path) == len(tree.spellings) - 1 and (self.root != "data" or self.is_table)
        return tree.permissions - {"CREATE"} if is_leaf else tree.permissions

    def chain(self) -> list["Resource"]:
        """Returns this resource and then its parents, up to the root."""
        chain = [Resource(self.root, self.path[:depth]) for depth in range(len(self.path), -1, -1)]
        if self.is_table:
            chain.insert(1, Resource.all_tables(self.path[0]))
        return chain

    def __str__(self) -> str:
        if self.root == "data" and self.path[1:] == (_ALL_TABLES,):
            return f"<all tables in {self.path[0]}>"
        return _TREES[self.root].spellings[len(self.path)].format(*self.path)


ALL_KEYSPACES: Final = Resource("data")
ALL_ROLES: Final = Resource("roles")
ALL_FUNCTIONS: Final = Resource("functions")
ALL_MBEANS: Final = Resource("mbean")


class Access(NamedTuple):
    """A permission on a resource, which a statement requires."""

    permission: Permission
    resource: Resource

    def __str__(self) -> str:
        return f"{self.permission} {self.resource}"
