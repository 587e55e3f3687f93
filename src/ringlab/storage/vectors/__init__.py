"""Vector search on one replica. Only this package imports NumPy, and only a search imports this package.

The first search of a column copies its vectors out of each memtable and SSTable into a matrix (`loading`),
which stays in memory for as long as its source does. A search scores every vector (`matrix`), and visits the
best first. As with any index, a vector only names a candidate: `search` reads the merged row, and returns it
if it is live, passes the filters and still has that vector.

Unlike Cassandra, which walks a graph and may miss a near vector, the search is exact.
"""
