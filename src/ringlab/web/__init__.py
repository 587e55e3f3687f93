"""The live page: one cluster of processes, seen and broken from a browser.

The page decides nothing. It asks a few questions (`survey`), gives the command line's commands (`commands`)
and sends statements through the driver (`console`). Each statement carries a trace number, by which its
events are picked from the nodes' stream (`wiretap`) and retold as steps (`story`). `server` carries all that
as JSON, behind `guards`, and `static` draws it.

Tokens and timestamps travel as text, since JavaScript's numbers have only 53 bits.
"""
