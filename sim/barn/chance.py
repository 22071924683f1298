"""Randomness that depends on what is asked, never on what was asked before."""

from random import Random


def dice(*subject: object) -> Random:
    """A generator that is the same for the same `subject`, in every process and on every machine."""
    return Random("/".join(map(str, subject)))
