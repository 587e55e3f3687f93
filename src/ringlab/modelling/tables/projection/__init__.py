"""Works out a table's size after some time from expected values, so that a year costs no more than a day.

`shares` describes how writes divide among a set of values. `rows` gives the rows that so many writes leave in
a partition, and how the number of writes varies by chance. `stream` applies both to a table.
"""
