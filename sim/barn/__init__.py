"""What happens in the barn: who stands or walks where, as a pure function of seed and time."""
