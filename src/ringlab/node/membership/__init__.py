"""What a node knows of the others: their tokens, and whether they are alive.

`token_metadata` holds this node's view of the ring, and `ring_sync` stores and spreads it. Liveness is each
node's own opinion too: `gossiper` swaps heartbeats (`digests`) with its peers, and `failure_detector` judges
when a peer has been silent too long.
"""
