"""Works out how a write to a base table changes its materialized views. `node.views` sends the changes.

`updates` reads the rows that the write touches, and `generator` compares each row before and after it.
`builds` records how far this node has built each view from the data that was there before it.
"""
