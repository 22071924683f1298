"""From pictures to names: detect, track, embed, and match against the gallery."""
