"""The simulated barn and the device emulators."""
