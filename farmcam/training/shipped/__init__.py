"""The recipes of the shipped models. They learn from renders and the COCO cow photos, and nothing else."""
