"""A bookshop with six ordinary bugs. Each class with a bug is followed by its cure."""

import time
from uuid import uuid1, uuid4

from cassandra import ConsistencyLevel, OperationTimedOut, RequestExecutionException
from cassandra.cluster import NoHostAvailable
from cassandra.protocol import ErrorMessage
from cassandra.query import SimpleStatement

# The driver raises a plain ErrorMessage for a transaction whose result is unknown.
TROUBLE = (OperationTimedOut, RequestExecutionException, NoHostAvailable, ErrorMessage)
QUORUM, SERIAL, ALL = ConsistencyLevel.QUORUM, ConsistencyLevel.SERIAL, ConsistencyLevel.ALL


class Store:
    def __init__(self, session):
        self.session = session

    def once(self, cql, *values, level=QUORUM):
        return self.session.execute(SimpleStatement(cql, consistency_level=level), values)

    def retrying(self, cql, *values, level=QUORUM):
        for _ in range(200):
            try:
                return self.once(cql, *values, level=level)
            except TROUBLE:
                time.sleep(1)
        return self.once(cql, *values, level=level)


class Stock(Store):
    """Bug 1, a read-modify-write: two sales read the same number, and one of them is forgotten."""

    def deliver(self, book, copies):
        self.retrying("INSERT INTO stock (book, copies) VALUES (%s, %s) IF NOT EXISTS", book, copies)

    def sell(self, book):
        copies = self.copies(book)
        self.retrying("UPDATE stock SET copies = %s WHERE book = %s", copies - 1, book)

    def copies(self, book):
        return self.retrying("SELECT copies FROM stock WHERE book = %s", book).one().copies


class CuredStock(Stock):
    """Write only if nothing changed. Record the sale's id too, so that a retry can tell that it is done."""

    def sell(self, book):
        sale = uuid4()
        while True:
            row = self.retrying("SELECT copies, sales FROM stock WHERE book = %s", book, level=SERIAL).one()
            if sale in (row.sales or ()):
                return
            update = "UPDATE stock SET copies = %s, sales = sales + %s WHERE book = %s IF copies = %s"
            if self.retrying(update, row.copies - 1, {sale}, book, row.copies).was_applied:
                return


class Basket(Store):
    """Bug 2, a retried list append: an attempt that timed out may have appended too."""

    def add(self, customer, book):
        self.retrying("UPDATE baskets SET books = books + %s WHERE customer = %s", [book], customer)

    def books(self, customer):
        return self.retrying("SELECT books FROM baskets WHERE customer = %s", customer, level=ALL).one().books


class CuredBasket(Store):
    """Give the line its key before the first attempt, so that every attempt writes the same cell."""

    def add(self, customer, book):
        self.retrying("UPDATE baskets SET lines[%s] = %s WHERE customer = %s", uuid1(), book, customer)

    def books(self, customer):
        row = self.retrying("SELECT lines FROM baskets WHERE customer = %s", customer, level=ALL).one()
        return list(row.lines.values())


class Views(Store):
    """Bug 3, a retried counter: an increment that is sent twice may count twice."""

    def add(self, book):
        self.retrying("UPDATE view_counts SET views = views + 1 WHERE book = %s", book)

    def count(self, book):
        return self.retrying("SELECT views FROM view_counts WHERE book = %s", book, level=ALL).one().views


class CuredViews(Store):
    """Write a row for each view, and count the rows."""

    def add(self, book):
        self.retrying("INSERT INTO views (book, id) VALUES (%s, %s)", book, uuid4())

    def count(self, book):
        return self.retrying("SELECT count(*) FROM views WHERE book = %s", book, level=ALL).one()[0]


class Reviews(Store):
    """Bug 4, two tables without a batch: when the shop gives up, one table may have the review."""

    BY_BOOK = "INSERT INTO reviews_by_book (book, customer, stars) VALUES (%s, %s, %s)"
    BY_CUSTOMER = "INSERT INTO reviews_by_customer (book, customer, stars) VALUES (%s, %s, %s)"

    def post(self, *review):
        """Returns whether the review is known to be saved."""
        try:
            self.save(review)
        except TROUBLE:
            return False
        return True

    def save(self, review):
        self.once(self.BY_BOOK, *review)
        self.once(self.BY_CUSTOMER, *review)

    def all_in(self, table):
        return sorted(map(tuple, self.retrying(f"SELECT book, customer, stars FROM {table}", level=ALL)))


class CuredReviews(Reviews):
    """A logged batch reaches both tables in the end, or neither."""

    def save(self, review):
        self.once(f"BEGIN BATCH {self.BY_BOOK}; {self.BY_CUSTOMER}; APPLY BATCH", *review, *review)


class Orders(Store):
    """Bug 5, a transaction mixed with plain writes.

    A transaction takes its timestamp from a node's clock, and a plain write from the client's. If the node's
    is ahead, the later write loses.
    """

    def place(self, order):
        self.retrying("INSERT INTO orders (id, state) VALUES (%s, 'placed') IF NOT EXISTS", order)

    def ship(self, order):
        self.retrying("UPDATE orders SET state = 'shipped' WHERE id = %s", order)

    def state(self, order):
        return self.retrying("SELECT state FROM orders WHERE id = %s", order, level=SERIAL).one().state


class CuredOrders(Orders):
    """Make every write of the row a transaction."""

    def ship(self, order):
        self.retrying("UPDATE orders SET state = 'shipped' WHERE id = %s IF state = 'placed'", order)


class Vouchers(Store):
    """Bug 6, a timed-out transaction taken for a failed one: a refused voucher may be spent."""

    REDEEM = "INSERT INTO vouchers (code, customer) VALUES (%s, %s) IF NOT EXISTS"

    def redeem(self, code, customer):
        try:
            return self.once(self.REDEEM, code, customer).was_applied
        except TROUBLE:
            return False

    def redeemer(self, code):
        row = self.retrying("SELECT customer FROM vouchers WHERE code = %s", code, level=SERIAL).one()
        return row and row.customer


class CuredVouchers(Vouchers):
    """Ask until there is an answer. If it is no, the row may still be from an earlier attempt of our own."""

    def redeem(self, code, customer):
        result = self.retrying(self.REDEEM, code, customer)
        return result.was_applied or result.one().customer == customer
