"""What a node knows of the others: their tokens, and whether they are alive."""
