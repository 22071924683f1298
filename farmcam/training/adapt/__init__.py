"""Fine-tunes the shipped models on a farm's own captures, with no drawn boxes."""
