"""Roles, permissions and masks. All other steps use the cluster's own login, which needs no role."""

from tests.swarm.failure import Failure
from tests.swarm.features import option, setting, step
from tests.swarm.step import Skip

THROUGH_A_GROUP = option("a permission that is inherited from another role")


@setting
def roles_and_masks(random):
    settings = {"authenticator": "PasswordAuthenticator", "authorizer": "CassandraAuthorizer"}
    return {"settings": settings | {"dynamic_data_masking_enabled": True}}


def _begin(step):
    if roles_and_masks.__name__ not in step.run.plan.features:
        raise Skip
    node, view = step.coordinator()
    return node, step.choose(view.tables.values())


@step("ddl", weight=0.5)
def replicate_system_auth(step):
    node, _ = _begin(step)
    replication = {"class": "SimpleStrategy", "replication_factor": step.random.choice((1, 2, 3))}
    step.send(node, f"ALTER KEYSPACE system_auth WITH replication = {replication}")


@step("ddl", weight=2)
def mask_column(step):
    _change_mask(step, *_begin(step))


def _change_mask(step, node, table):
    keyspace, name = table.name.split(".")
    column = step.choose(step.model.views.of(node).schema.table(keyspace, name).visible_columns)
    change = step.random.choice(["MASKED WITH mask_null()"] * 3 + ["DROP MASKED"])
    step.send(node, f'ALTER TABLE {table.name} ALTER "{column}" {change}')


@step("read", weight=2)
def read_as_a_role(step):
    """Whatever has failed, a role reads nothing before its grant, and never what a mask hides."""
    node, table = _begin(step)
    if step.random.random() < 0.5:
        _change_mask(step, node, table)
    role = f"role_{step.random.getrandbits(48)}"
    schema = step.model.views.of(node).schema
    if schema is None or table.name not in step.model.views.of(node).tables:
        raise Skip
    masked = [each.name for each in schema.table(*table.name.split(".")).columns.values() if each.mask]
    read = f"SELECT * FROM {table.name}"

    def must_fail(outcome):
        if not outcome.error:
            raise Failure("a role reads without a grant", f"{role}: {table.name}")

    def must_be_masked(outcome):
        if outcome.rows and step.model.views.of(node).schema is schema:
            for row in outcome.rows:
                shown = dict(zip(outcome.rows.columns, row, strict=True))
                if any(shown[name] is not None for name in masked):
                    raise Failure("a role reads a masked value", f"{table.name}: {shown}")

    for name in role, f"{role}_idle":
        step.send(node, f"CREATE ROLE {name} WITH PASSWORD = 'p' AND LOGIN = true")
    grantee = role
    if step.maybe(THROUGH_A_GROUP):
        step.send(node, f"CREATE ROLE {(grantee := f'{role}_group')}")
        step.send(node, f"GRANT {grantee} TO {role}")
    step.send(node, f"GRANT SELECT ON {table.name} TO {grantee}")
    # A read at ONE repairs nothing, so the model need not hear of it.
    step.send(node, read, then=must_fail, consistency="ONE", role=f"{role}_idle")
    step.send(node, read, then=must_be_masked, consistency="ONE", role=role, password="p")
    if step.random.random() < 0.5:
        step.send(node, f"DROP ROLE {role}")
