"""The read-only JSON API: `shapes` are its promises, and `routes` keep them."""
