CREATE TABLE stock (book text PRIMARY KEY, copies int, sales set<uuid>);

CREATE TABLE baskets (customer text PRIMARY KEY, books list<text>, lines map<timeuuid, text>);

CREATE TABLE view_counts (book text PRIMARY KEY, views counter);

CREATE TABLE views (book text, id uuid, PRIMARY KEY (book, id));

CREATE TABLE reviews_by_book (book text, customer text, stars int, PRIMARY KEY (book, customer));

CREATE TABLE reviews_by_customer (customer text, book text, stars int, PRIMARY KEY (customer, book));

CREATE TABLE orders (id int PRIMARY KEY, state text);

CREATE TABLE vouchers (code text PRIMARY KEY, customer text);
