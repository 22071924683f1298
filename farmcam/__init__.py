"""Tells individual cows apart from barn cameras and logs each sighting."""
