"""Device contracts and one driver per protocol. Knows nothing of cows, queues or the database."""
