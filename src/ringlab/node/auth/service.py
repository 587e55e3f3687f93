"""What the coordinator asks about users: who they are, what they may run, and what their DDL changes."""

from contextlib import suppress

from ringlab.cql.auth import plans
from ringlab.cql.ddl import SchemaPlan
from ringlab.cql.permissions import Resource
from ringlab.cql.plans import AuthPlan, Plan, Truncate
from ringlab.model.credentials import User
from ringlab.model.errors import Unauthorized, Unsupported
from ringlab.model.results import Result, SchemaChange
from ringlab.model.schema.tables import AUTH, Schema
from ringlab.node.auth.authenticator import Authenticator
from ringlab.node.auth.authorizer import Authorizer
from ringlab.node.auth.grants import Grants
from ringlab.node.auth.listings import Listings
from ringlab.node.auth.passwords import Passwords
from ringlab.node.auth.roles import RoleManager
from ringlab.node.auth.statements import RoleStatements, logged_in
from ringlab.node.auth.tables import EXECUTION_ERRORS, AuthTables, Execute
from ringlab.node.services import Services
from ringlab.node.statements import Statements


class Auth:
    """Builds the parts of this package, and passes each request to the right one."""

    def __init__(self, services: Services, statements: Statements, execute: Execute) -> None:
        self._has_roles = services.config.settings.has_roles
        tables = AuthTables(services.config.settings, statements, execute)
        passwords = Passwords(services.host, services.config.bcrypt_cost)
        self._roles = roles = RoleManager(tables)
        self._grants = grants = Grants(tables, services.host.log)
        self._authorizer = authorizer = Authorizer(services, roles, grants)
        self._statements = RoleStatements(services, roles, grants, passwords, authorizer)
        self._listings = Listings(roles, grants, authorizer, self._statements)
        self.log_in = Authenticator(services, roles, passwords, authorizer).log_in

    async def authorize(self, user: User | None, plan: Plan) -> bool:
        """Raises Unauthorized unless the user may run the plan. Returns whether masks hide its columns."""
        if user is None:
            raise Unauthorized("You have not logged in")
        tables = [plan.table] if isinstance(plan, Truncate) else plan.tables
        if user.is_operator and any(table.keyspace == AUTH for table in tables):
            with suppress(*EXECUTION_ERRORS):  # It may be the first client, and must find the default role.
                await self._roles.set_up()
        return await self._authorizer.authorize(user, plan)

    async def run(self, user: User | None, plan: AuthPlan) -> Result:
        if user and not self._has_roles:
            raise Unsupported(
                "roles and permissions without the setting `authenticator: PasswordAuthenticator`"
            )
        match plan:
            case plans.CreateRole():
                return await self._statements.create_role(user, plan)
            case plans.AlterRole():
                return await self._statements.alter_role(user, plan)
            case plans.DropRole():
                return await self._statements.drop_role(user, plan)
            case plans.ChangeMembership():
                return await self._statements.change_membership(user, plan)
            case plans.ChangePermissions():
                return await self._statements.change_permissions(user, plan)
            case plans.ListRoles():
                return await self._listings.roles(logged_in(user), plan)
            case plans.ListPermissions():
                return await self._listings.permissions(logged_in(user), plan)
        raise AssertionError(plan)

    async def follow(self, user: User, plan: SchemaPlan, change: SchemaChange, before: Schema) -> None:
        """Grants the user what the statement created, and revokes all grants on what it dropped."""
        await self._statements.grant_to_creator(user, plan.creates())
        if self._authorizer.is_enabled and change.change == "DROPPED":
            for resource in _dropped(change, before):
                await self._grants.revoke_all_on(resource)


def _dropped(change: SchemaChange, before: Schema) -> list[Resource]:
    name = change.keyspace
    if change.target != "KEYSPACE":
        return [Resource.table(name, change.table)] if change.table else []
    tables = before.keyspaces[name].tables if name in before.keyspaces else ()
    return [
        *(Resource.table(name, table) for table in tables),
        Resource.keyspace(name),
        Resource.all_tables(name),
        Resource.functions_in(name),
    ]
