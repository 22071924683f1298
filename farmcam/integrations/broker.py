"""The connection to an MQTT broker. It lives on paho's thread, so no call here waits for the network."""

import hashlib
import logging
import queue
import threading
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from farmcam.errors import FarmcamError
from farmcam.home import Home
from farmcam.integrations.topics import Topics
from farmcam.settings.integrations import MqttSettings

log = logging.getLogger(__name__)

PORT, TLS_PORT = 1883, 8883
KEEPALIVE_S = 30
LONGEST_BACK_OFF_S = 60
MOST_QUEUED = 30_000
GOODBYE_S = 1


class Broker:
    def __init__(self, home: Home, settings: MqttSettings, node: str) -> None:
        self.topics = Topics(settings)
        self.connections = 0
        """Rises each time that it connects. The broker may have forgotten everything meanwhile."""
        self.found: queue.SimpleQueue[str] = queue.SimpleQueue()
        """Topics of ours that the broker held from before."""
        self._connected = threading.Event()
        self._complaint: str | None = None
        host, port = settings.host or "", settings.port or (TLS_PORT if settings.tls else PORT)
        self._name = f"MQTT broker {host}:{port}"
        identity = hashlib.sha256(f"{node} {home.root} {settings.topic}".encode(errors="replace")).hexdigest()
        client = self._client = Client(CallbackAPIVersion.VERSION2, f"farmcam-{identity[:12]}")
        if settings.username:
            password = settings.password.get_secret_value() if settings.password else None
            client.username_pw_set(settings.username, password)
        if settings.tls:
            try:
                client.tls_set(str(home.root / settings.ca_file) if settings.ca_file else None)
            except OSError as error:
                raise FarmcamError(f"mqtt.ca_file {settings.ca_file}: {error.strerror}") from None
        client.will_set(self.topics.status, "offline", qos=1, retain=True)
        client.max_queued_messages_set(MOST_QUEUED)
        client.reconnect_delay_set(1, LONGEST_BACK_OFF_S)
        client.on_connect = self._on_connect
        client.on_connect_fail = lambda *_: self._complain(
            "cannot be reached, or its certificate is not trusted"
        )
        client.on_disconnect = self._on_disconnect
        client.on_message = self._on_message
        client.connect_async(host, port, KEEPALIVE_S)
        client.loop_start()

    @property
    def is_connected(self) -> bool:
        return self._connected.is_set()

    def publish(self, topic: str, text: str, *, retain: bool = False) -> None:
        self._client.publish(topic, text, qos=1, retain=retain)

    def close(self) -> None:
        if self.is_connected:
            goodbye = self._client.publish(self.topics.status, "offline", qos=1, retain=True)
            with suppress(RuntimeError, ValueError):  # The line has dropped, so the will says it for us.
                goodbye.wait_for_publish(GOODBYE_S)
            if not goodbye.rc and goodbye.is_published():
                self._client.disconnect()
        # Joining paho's thread would wait out a connection attempt.
        threading.Thread(target=self._client.loop_stop, daemon=True).start()

    def _on_connect(self, client: Client, _data: Any, _flags: Any, reason: ReasonCode, _more: Any) -> None:
        if reason.is_failure:
            self._complain(f"refused us ({reason}); check [mqtt] username and password")
            return
        log.info("connected to the %s", self._name)
        self._complaint = None
        client.publish(self.topics.status, "online", qos=1, retain=True)
        client.subscribe([(topic, 0) for topic in self.topics.retained])
        self.connections += 1
        self._connected.set()

    def _on_disconnect(
        self, _client: Client, _data: Any, _flags: Any, reason: ReasonCode, _more: Any
    ) -> None:
        self._connected.clear()
        if reason.is_failure:
            self._complain("dropped the connection")

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        if message.retain:
            self.found.put(message.topic)

    def _complain(self, what: str) -> None:
        """Once for each spell without a connection."""
        if self._complaint is None:
            log.warning("the %s %s; capture goes on, and it will be tried again", self._name, what)
        self._complaint = what
