"""Labelled pictures: reading, writing, making and splitting them. Nothing here needs torch."""
