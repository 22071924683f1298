"""Simulated farms in a real home: `farmcam demo`, and the records that benchmarks start from."""
