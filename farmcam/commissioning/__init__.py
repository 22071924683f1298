"""Setting a station up by hand: the doctor, its support file, and moving one device at a time."""
