"""What a node knows of the others: their tokens, and whether they are alive.

`token_metadata` holds the ring, which the node is told. Liveness is each node's own opinion: `gossiper` swaps
heartbeats (`digests`) with its peers, and `failure_detector` judges when a peer has been silent too long.
"""
