"""A loopback port for a server that a test starts and stops."""

import socket


def reserve_port():
    """While this socket is open, only a server that is told its port can listen there.

    A port that is merely found free can be given to the next server that asks for any.
    """
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder
