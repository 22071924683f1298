"""From the lens to the capture queue. Nothing here touches the database or a model."""
