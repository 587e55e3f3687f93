"""The faults that can stand against a node, and the network and disk that act them out."""
