"""Who came to milking and to feed, and who needs a look. Start at `report`; its answers are in `findings`."""
