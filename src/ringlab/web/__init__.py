"""The live page: one cluster of processes, seen and broken from a browser.

The browser only draws. It polls for the cluster's state (`cluster_state`), runs the same commands as the
command line (`commands`) and sends statements through the driver (`console`, `raw_rows`). Each statement
carries a trace number. `event_buffer` keeps the nodes' events that have that number, and `sequence_diagram`
turns them into steps. `server` serves all this as JSON, `guards` decides who may call it, and `static` holds
the page itself.

Tokens and timestamps travel as text, since JavaScript's numbers have only 53 bits.
"""
