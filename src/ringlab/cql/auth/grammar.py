"""Parses the statements about roles and permissions."""

import re

from ringlab.cql.auth.plans import (
    AlterRole,
    ChangeMembership,
    ChangePermissions,
    CreateRole,
    DropRole,
    ListPermissions,
    ListRoles,
    RoleOptions,
)
from ringlab.cql.ddl.plan import condition, keyspace_of
from ringlab.cql.ddl.properties import parse_entries
from ringlab.cql.parse.parser import Parser
from ringlab.cql.parse.type_names import parse_type
from ringlab.cql.permissions import (
    ALL_FUNCTIONS,
    ALL_KEYSPACES,
    ALL_MBEANS,
    ALL_ROLES,
    PERMISSIONS,
    Permission,
    Resource,
)
from ringlab.cql.plans import AuthPlan
from ringlab.model.errors import CqlSyntaxError, InvalidRequest

_ROOTS = {"KEYSPACES": ALL_KEYSPACES, "ROLES": ALL_ROLES, "FUNCTIONS": ALL_FUNCTIONS, "MBEANS": ALL_MBEANS}
_MBEAN_PROPERTY = re.compile(r"\*|[^:=*?]+=[^:=]*")


def parse_auth(parser: Parser, keyspace: str | None) -> AuthPlan:
    """Parses the statement that starts at the next token. `keyspace` is the connection's."""
    verb = parser.advance().key
    if verb == "LIST":
        return _list(parser, keyspace)
    if verb in ("GRANT", "REVOKE"):
        return _grant_or_revoke(parser, keyspace, grants=verb == "GRANT")
    return _change_role(parser, verb, is_user=parser.advance().key == "USER")


def _change_role(parser: Parser, verb: str, is_user: bool) -> AuthPlan:
    is_conditional = condition(parser, "NOT", "EXISTS") if verb == "CREATE" else condition(parser, "EXISTS")
    name = _user_name(parser) if is_user else _role_name(parser)
    if verb == "DROP":
        return DropRole(name, is_conditional)
    options = _user_options(parser) if is_user else _role_options(parser)
    if verb == "ALTER":
        return AlterRole(name, options, is_conditional)
    options.superuser, options.login = bool(options.superuser), is_user or bool(options.login)
    return CreateRole(name, options, is_conditional)


def _role_name(parser: Parser) -> str:
    return parser.string() if parser.peek().kind == "STRING" else parser.schema_name("role")


def _user_name(parser: Parser) -> str:
    """Unlike the name of a role, it keeps its case without quotes."""
    if parser.peek().kind == "QUOTED":
        raise CqlSyntaxError(
            "Quoted strings are are not supported for user names and USER is deprecated, please use ROLE"
        )
    if parser.peek().kind != "STRING" and not parser.at_identifier():
        raise parser.error()
    return parser.advance().text


def _user_options(parser: Parser) -> RoleOptions:
    options = RoleOptions()
    if parser.accept("WITH"):
        name = "hashed_password" if parser.accept("HASHED") else "password"
        parser.expect("PASSWORD")
        setattr(options, name, parser.string())
    if parser.at("SUPERUSER") or parser.at("NOSUPERUSER"):
        options.superuser = parser.advance().key == "SUPERUSER"
    return options


def _role_options(parser: Parser) -> RoleOptions:
    options = RoleOptions()
    if parser.accept("WITH"):
        parser.separated(lambda: _role_option(parser, options), "AND")
    if options.password is not None and options.hashed_password is not None:
        raise CqlSyntaxError("Options 'password' and 'hashed password' are mutually exclusive")
    return options


def _role_option(parser: Parser, options: RoleOptions) -> None:
    if parser.accept("ACCESS", "TO"):
        options.datacenters = _access(parser, "DATACENTERS", options.datacenters)
        return
    if parser.accept("ACCESS", "FROM"):
        options.cidr_groups = _access(parser, "CIDRS", options.cidr_groups)
        return
    if parser.accept("HASHED", "PASSWORD"):
        name = "HASHED_PASSWORD"
    elif parser.peek().key in ("PASSWORD", "OPTIONS", "SUPERUSER", "LOGIN"):
        name = parser.advance().key
    else:
        raise parser.error()
    parser.expect("=")
    value: object
    if name == "OPTIONS":
        parser.expect("{")
        value = parse_entries(parser)
        parser.expect("}")
    elif name.endswith("PASSWORD"):
        value = parser.string()
    elif parser.peek().kind == "BOOLEAN":
        value = parser.advance().text.lower() == "true"
    else:
        raise parser.mismatch("BOOLEAN")
    if getattr(options, name.lower()) is not None:
        raise CqlSyntaxError(f"Multiple definition for property '{name}'")
    setattr(options, name.lower(), value)


def _access(parser: Parser, noun: str, earlier: list[str] | None) -> list[str]:
    """Parses `ALL noun` or `noun {...}`, and adds it to what earlier options of the statement said."""
    names = []
    if not parser.accept("ALL", noun):
        parser.expect(noun, "{")
        names = parser.separated(parser.string)
        parser.expect("}")
    if earlier is not None and bool(earlier) != bool(names):
        raise CqlSyntaxError(f"ALL {noun} cannot be combined with a set of {noun}")
    return sorted({*(earlier or ()), *names})


def _grant_or_revoke(parser: Parser, keyspace: str | None, grants: bool) -> AuthPlan:
    preposition = "TO" if grants else "FROM"
    if parser.peek(1).key == preposition:
        role = _role_name(parser)
        parser.expect(preposition)
        return ChangeMembership(grants, role, _role_name(parser))
    written = _permissions(parser)
    parser.expect("ON")
    resource, uses_keyspace = _resource(parser, keyspace)
    parser.expect(preposition)
    permissions = [each for each in written if each in resource.permissions]
    if not permissions:
        raise CqlSyntaxError(
            f"Resource type {resource.java_class} does not support any of the requested permissions"
        )
    plan = ChangePermissions(grants, permissions, resource, _role_name(parser))
    plan.uses_keyspace = uses_keyspace
    return plan


def _list(parser: Parser, keyspace: str | None) -> AuthPlan:
    if parser.accept("USERS"):
        return ListRoles(None, recursive=False, users_only=True)
    if parser.accept("ROLES"):
        return ListRoles(*_whose(parser))
    permissions = _permissions(parser)
    resource, uses_keyspace = _resource(parser, keyspace) if parser.accept("ON") else (None, False)
    plan = ListPermissions(permissions, resource, *_whose(parser))
    plan.uses_keyspace = uses_keyspace
    return plan


def _whose(parser: Parser) -> tuple[str | None, bool]:
    """Returns the role after OF, and whether the listing is recursive."""
    return _role_name(parser) if parser.accept("OF") else None, not parser.accept("NORECURSIVE")


def _permissions(parser: Parser) -> list[Permission]:
    if parser.accept("ALL"):
        parser.accept("PERMISSIONS")
        return list(PERMISSIONS)

    def permission() -> str:
        if parser.peek().key not in PERMISSIONS:
            raise parser.error()
        name = parser.advance().key
        parser.accept("PERMISSION")
        return name

    written = set(parser.separated(permission))
    return [each for each in PERMISSIONS if each in written]


def _resource(parser: Parser, keyspace: str | None) -> tuple[Resource, bool]:
    """Returns the resource, and whether it is a table that was found in the connection's keyspace."""
    if resource := _resource_by_keyword(parser):
        if resource.root == ALL_FUNCTIONS.root and resource.path[:1] == ("system",):
            raise InvalidRequest("Altering permissions on builtin functions is not supported")
        return resource, False
    if not parser.accept("TABLE"):
        parser.accept("COLUMNFAMILY")
    name = parser.qualified_name()
    table = Resource.table(keyspace_of(name, keyspace), name.name)
    if not table.is_table:  # The name "*" would otherwise stand for all the tables of the keyspace.
        raise InvalidRequest(f"Resource <table {'.'.join(table.path)}> doesn't exist")
    return table, name.keyspace is None


def _resource_by_keyword(parser: Parser) -> Resource | None:
    """Most of these keywords are not reserved, so only the token after one shows that it is no table."""
    if parser.accept("ALL", "TABLES"):
        parser.expect("IN", "KEYSPACE")
        return Resource.all_tables(parser.schema_name("keyspace"))
    if parser.accept("ALL", "FUNCTIONS", "IN"):
        parser.expect("KEYSPACE")
        return Resource.functions_in(parser.schema_name("keyspace"))
    for plural, root in _ROOTS.items():
        if parser.accept("ALL", plural):
            return root
    if parser.accept("KEYSPACE") or parser.accept("SCHEMA"):
        return Resource.keyspace(parser.schema_name("keyspace"))
    if not (parser.at_identifier(1) or parser.peek(1).kind == "STRING"):
        return None
    if parser.accept("ROLE"):
        return Resource.role(_role_name(parser))
    if parser.accept("FUNCTION"):
        return _function(parser)
    if parser.at("MBEAN") or parser.at("MBEANS"):
        is_plural = parser.advance().key == "MBEANS"
        return Resource(ALL_MBEANS.root, (_mbean_name(parser.string(), is_plural),))
    return None


def _function(parser: Parser) -> Resource:
    name = parser.qualified_name()
    parser.expect("(")
    types = [] if parser.at(")") else parser.separated(lambda: parse_type(parser))
    parser.expect(")")
    if name.keyspace is None:
        raise InvalidRequest("In this context function name must be explictly qualified by a keyspace")
    return Resource(ALL_FUNCTIONS.root, (name.keyspace, f"{name.name}({', '.join(map(str, types))})"))


def _mbean_name(written: str, is_plural: bool) -> str:
    """Returns JMX's canonical form of the name, in which the properties are sorted."""
    domain, _, listed = written.partition(":")
    properties = sorted(listed.split(","), key=lambda each: (each == "*", each.partition("=")[0]))
    if not all(map(_MBEAN_PROPERTY.fullmatch, properties)):
        raise CqlSyntaxError(f"{written} is not a valid JMX object name")
    if written == "*:*":
        raise CqlSyntaxError("Please use ALL MBEANS instead of wildcard pattern")
    if is_plural and not re.search("[*?]", written):
        raise CqlSyntaxError(f"Plural form used, but non-pattern JMX object name specified ({written})")
    return f"{domain}:{','.join(properties)}"
