"""A broker and a web hook on loopback."""

import json
import os
import shutil
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from paho.mqtt.client import CallbackAPIVersion, Client

from tests.ports import reserve_port

USER, PASSWORD = "farm", "s3cret-word"


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


class Mosquitto:
    def __init__(self, folder):
        self.program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        if not self.program:
            pytest.skip("mosquitto is not installed")
        self.reservation = reserve_port()
        self.port = self.reservation.getsockname()[1]
        passwords, self.settings = folder / "passwords", folder / "mosquitto.conf"
        subprocess.run(["mosquitto_passwd", "-b", "-c", passwords, USER, PASSWORD], check=True)
        # Started by root, it would otherwise change to a user who cannot read this folder.
        self.settings.write_text(f"user root\nlistener {self.port} 127.0.0.1\npassword_file {passwords}\n")
        self.process, self.clients = None, []

    def start(self):
        self.process = subprocess.Popen([self.program, "-c", self.settings], stderr=subprocess.DEVNULL)
        wait_for(self._answers)

    def stop(self):
        for client in self.clients:
            client.disconnect()
        self.clients = []
        if self.process:
            self.process.kill()
            self.process.wait()

    def listen(self):
        """A dictionary that fills with each topic's latest message."""
        heard, ready = {}, threading.Event()
        client = Client(CallbackAPIVersion.VERSION2)
        client.username_pw_set(USER, PASSWORD)
        client.on_message = lambda _client, _data, one: heard.update({one.topic: one.payload.decode()})
        client.on_subscribe = lambda *_: ready.set()
        client.connect("127.0.0.1", self.port)
        client.subscribe("#")
        client.loop_start()
        self.clients.append(client)
        assert ready.wait(30)
        return heard

    def _answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Hook:
    """Takes Apprise's json:// messages, unless `status` says otherwise."""

    def __init__(self):
        self.status, self.tries, self.messages = 200, 0, []
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                hook.tries += 1
                hook.messages += [message] * (hook.status == 200)
                self.send_response(hook.status)
                self.end_headers()

            def log_message(self, *_):
                pass

        self.server = HTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"json://{USER}:{PASSWORD}@127.0.0.1:{self.server.server_port}/{PASSWORD}"
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()
