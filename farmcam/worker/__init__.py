"""Everything between a capture in the queue and its rows, and the same for photos given by hand."""
