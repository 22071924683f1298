"""Devices that speak their real wire protocols, so that the real drivers can run with no hardware."""
