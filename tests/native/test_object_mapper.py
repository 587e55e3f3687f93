"""cqlengine, the Python driver's object mapper."""

from datetime import datetime

import pytest
from cassandra import ConsistencyLevel
from cassandra.cqlengine import columns, connection, management
from cassandra.cqlengine.models import Model
from cassandra.cqlengine.query import BatchQuery, LWTException
from cassandra.cqlengine.usertype import UserType

pytestmark = [
    pytest.mark.filterwarnings("ignore:Setting the consistency level at the session level"),
    pytest.mark.filterwarnings(
        'ignore:.*has column "size" with a type'
    ),  # It forgets that tuples are frozen.
]


class Address(UserType):
    street = columns.Text()
    floor = columns.Integer()


class Order(Model):
    __keyspace__ = "shop"
    __options__ = {"comment": "orders", "gc_grace_seconds": 60}  # noqa: RUF012
    customer = columns.Text(partition_key=True)
    number = columns.Integer(primary_key=True, clustering_order="DESC")
    tier = columns.Text(static=True)
    status = columns.Text(index=True)
    placed = columns.DateTime()
    goods = columns.List(columns.Text)
    tags = columns.Set(columns.Text)
    prices = columns.Map(columns.Text, columns.Integer)
    size = columns.Tuple(columns.Integer, columns.Text)
    address = columns.UserDefinedType(Address)


class Views(Model):
    __keyspace__ = "shop"
    page = columns.Text(primary_key=True)
    total = columns.Counter()


@pytest.fixture(scope="module", autouse=True)
def mapper(cluster):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CQLENG_ALLOW_SCHEMA_MANAGEMENT", "1")
        connection.setup(["127.0.0.1"], "shop", consistency=ConsistencyLevel.QUORUM, port=cluster.port)
        management.create_keyspace_simple("shop", 3)
        for model in (Order, Views, Order):  # The second time finds nothing to change.
            management.sync_table(model)
        yield
        connection.unregister_connection("default")


def test_create_read_update_delete():
    fields = {
        "tier": "gold",
        "placed": datetime(2024, 2, 29, 12),
        "goods": ["fig", "plum"],
        "tags": {"gift"},
        "prices": {"fig": 2},
        "size": (1, "kg"),
        "address": Address(street="High", floor=2),
    }
    created = Order.create(customer="a", number=1, **fields)
    order = Order.get(customer="a", number=1)
    assert order == created
    assert {name: order[name] for name in fields} == fields
    order.update(placed=None, status="paid")
    assert [(each.number, each.placed) for each in Order.filter(status="paid")] == [(1, None)]
    order.delete()
    assert Order.filter(customer="a", number=1).count() == 0


def test_collections_change_by_element():
    order = Order.create(customer="b", number=1, goods=["m"], tags={"x", "y"}, prices={"m": 1, "n": 2})
    order.goods, order.tags, order.prices = ["a", "m", "z"], {"y", "z"}, {"m": 5, "n": 2}
    order.save()
    Order.filter(customer="b", number=1).update(
        goods__append=["end"], tags__remove={"z"}, prices__update={"o": 3}
    )
    Order.filter(customer="b", number=1).update(prices__remove={"n"})
    order = Order.get(customer="b", number=1)
    assert (order.goods, order.tags, order.prices) == (["a", "m", "z", "end"], {"y"}, {"m": 5, "o": 3})


def test_a_batch_and_slices():
    with BatchQuery() as batch:
        for number in range(5):
            Order.batch(batch).create(customer="c", number=number)
        Order.batch(batch).ttl(1_000).create(customer="d", number=9)
    assert [order.number for order in Order.filter(customer="c", number__lt=4).limit(2)] == [3, 2]
    assert Order.filter(customer__in=["c", "d"]).count() == 6


def test_conditions():
    Order.if_not_exists().create(customer="e", number=1, status="new")
    with pytest.raises(LWTException) as lost:
        Order.if_not_exists().create(customer="e", number=1, status="other")
    assert lost.value.existing["status"] == "new"
    order = Order.filter(customer="e", number=1)
    order.iff(status="new").update(status="sent")
    with pytest.raises(LWTException):
        order.iff(status="new").update(status="lost")
    assert order.get().status == "sent"
    order.if_exists().delete()
    with pytest.raises(LWTException):
        order.if_exists().delete()


def test_counters():
    for step in (5, -2):
        Views.filter(page="home").update(total=step)
    assert Views.get(page="home").total == 3


def test_a_model_that_grows_alters_its_table():
    class Before(Model):
        __table_name__ = "grows"
        k = columns.Integer(primary_key=True)

    class After(Model):
        __table_name__ = "grows"
        k = columns.Integer(primary_key=True)
        note = columns.Text()

    management.sync_table(Before)
    Before.create(k=1)
    management.sync_table(After)
    After.get(k=1).update(note="new")
    assert After.get(k=1).note == "new"
    management.drop_table(After)
