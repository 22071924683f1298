"""The unit, sysusers, udev and sysctl files, as package data."""
