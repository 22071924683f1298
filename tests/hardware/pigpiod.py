"""Enough of a Raspberry Pi's pigpio daemon, on loopback, to read its pins. It sends no edges."""

import socketserver
import struct
import threading

READ_PIN, HARDWARE_REVISION = 3, 17
PI_4 = 0xC03111


class Pigpiod(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Connection)
        self.port, self.low, self.is_answering = self.server_address[1], set(), True
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Connection(socketserver.StreamRequestHandler):
    def handle(self):
        while (request := self.rfile.read(16)) and self.server.is_answering:
            command, pin, value, _ = struct.unpack("<IIII", request)
            result = {READ_PIN: pin not in self.server.low, HARDWARE_REVISION: PI_4}.get(command, 0)
            self.wfile.write(struct.pack("<IIII", command, pin, value, result))
