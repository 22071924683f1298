"""Training, evaluating and exporting models. The only package that imports torch."""
