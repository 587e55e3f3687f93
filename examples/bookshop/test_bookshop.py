"""Run `pytest` in this folder, or `pytest --runxfail` to read the report of each bug."""

from concurrent.futures import ThreadPoolExecutor

import bookshop
import pytest

pytestmark = pytest.mark.ringlab_explore(seeds=50)

BOOKS = ["Emma", "Ivanhoe", "Middlemarch", "Ulysses"]


def bug_and_cure(bug, cure):
    caught = pytest.mark.xfail(reason=bug.__doc__.partition(":")[0], raises=AssertionError, strict=True)
    versions = [pytest.param(bug, id="bug", marks=caught), pytest.param(cure, id="cure")]
    return pytest.mark.parametrize("version", versions)


@bug_and_cure(bookshop.Stock, bookshop.CuredStock)
def test_every_sale_takes_a_copy(version, ringlab_cluster, ringlab_session):
    stock = version(ringlab_session)
    with ringlab_cluster.calm():
        stock.deliver("Emma", 10)
    with ThreadPoolExecutor(2, "till") as tills:
        list(tills.map(stock.sell, ["Emma"] * 3))
    with ringlab_cluster.calm():
        assert stock.copies("Emma") == 7


@bug_and_cure(bookshop.Basket, bookshop.CuredBasket)
def test_no_book_twice(version, ringlab_cluster, ringlab_session):
    basket = version(ringlab_session)
    for book in BOOKS:
        basket.add("ann", book)
    with ringlab_cluster.calm():
        assert sorted(basket.books("ann")) == BOOKS


@bug_and_cure(bookshop.Views, bookshop.CuredViews)
def test_each_view_counts_once(version, ringlab_cluster, ringlab_session):
    views = version(ringlab_session)
    for _ in range(4):
        views.add("Emma")
    with ringlab_cluster.calm():
        assert views.count("Emma") == 4


@bug_and_cure(bookshop.Reviews, bookshop.CuredReviews)
def test_both_tables_have_the_same_reviews(version, ringlab_cluster, ringlab_session):
    reviews = version(ringlab_session)
    saved = {(book, "ann", 5) for book in BOOKS if reviews.post(book, "ann", 5)}
    with ringlab_cluster.calm():
        by_book, by_customer = reviews.all_in("reviews_by_book"), reviews.all_in("reviews_by_customer")
    assert by_book == by_customer
    assert saved <= set(by_book)


@bug_and_cure(bookshop.Orders, bookshop.CuredOrders)
def test_a_shipped_order_stays_shipped(version, ringlab_cluster, ringlab_session):
    orders = version(ringlab_session)
    for order in range(4):
        orders.place(order)
        orders.ship(order)
    with ringlab_cluster.calm():
        assert [orders.state(order) for order in range(4)] == ["shipped"] * 4


@bug_and_cure(bookshop.Vouchers, bookshop.CuredVouchers)
def test_a_refused_voucher_is_not_spent(version, ringlab_cluster, ringlab_session):
    vouchers = version(ringlab_session)
    told = {(code, name): vouchers.redeem(code, name) for code in ("A1", "B2") for name in ("ann", "bob")}
    with ringlab_cluster.calm():
        assert told == {(code, name): vouchers.redeemer(code) == name for code, name in told}
