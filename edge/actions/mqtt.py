"""Publishes decisions to an MQTT broker, as an event entity that Home Assistant discovers."""

import json
import logging
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event
from typing import Any, NamedTuple
from urllib.parse import unquote_to_bytes, urlsplit

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from edge.decision import Decision, Outcome
from edge.errors import EdgeError

PORTS = {"mqtt": 1883, "mqtts": 8883}
KEEPALIVE_SECONDS, LONGEST_RETRY_SECONDS = 15, 8
FIRST_TRY_SECONDS, FAREWELL_SECONDS = 10.0, 1.0

log = logging.getLogger(__name__)


class Broker(NamedTuple):
    host: str
    port: int
    tls: bool
    user: str
    node: str  # this device's name in topics

    @classmethod
    def parse(cls, url: str, default_node: str) -> "Broker":
        """No message repeats the URL, which may hold a password by mistake."""
        try:
            parts = urlsplit(url)
            if parts.scheme not in PORTS or not parts.hostname:
                raise ValueError
            parts.hostname.encode("idna")  # or it would raise later, in paho's thread
            user = unquote_to_bytes(parts.username or "").decode()
            port = parts.port or PORTS[parts.scheme]
        except ValueError:
            raise EdgeError("The MQTT URL must be mqtt://[USER@]HOST[:PORT][/NAME], or mqtts:// for TLS.") from None
        if parts.password is not None:
            raise EdgeError("Every user can read a command line. Put the password in VOXVERIFY_MQTT_PASSWORD.")
        node = re.sub(r"[^A-Za-z0-9_-]", "-", parts.path.strip("/") or default_node)  # all that discovery allows
        return cls(parts.hostname, port, parts.scheme == "mqtts", user, node)


@contextmanager
def to_mqtt(broker: Broker, password: str | None) -> Iterator[Callable[[Decision], None]]:
    publisher = Publisher(broker, password)
    try:
        publisher.start()
        yield publisher.publish
    finally:
        publisher.stop()


class Publisher:
    """paho's own thread does the talking and the reconnecting."""

    def __init__(self, broker: Broker, password: str | None) -> None:
        self._broker = broker
        self._decisions, self._availability = (f"voxverify/{broker.node}/{end}" for end in ("decision", "availability"))
        self._tried, self._refused, self._away, self._stopping = Event(), False, False, False
        # With a fixed identifier the broker ends a stale connection first, so its will cannot come after "online".
        self._client = client = Client(CallbackAPIVersion.VERSION2, client_id=f"voxverify-{broker.node}")
        client.on_connect = self._on_connect
        client.on_connect_fail = lambda *_: self._lost(f"cannot be reached ({sys.exception()})")  # called in a handler
        client.on_disconnect = lambda *_: self._lost("has closed the connection")
        client.will_set(self._availability, "offline", qos=1, retain=True)
        client.reconnect_delay_set(max_delay=LONGEST_RETRY_SECONDS)
        if broker.user:
            client.username_pw_set(broker.user, password)
        if broker.tls:
            client.tls_set()

    def start(self) -> None:
        """A broker that is away may still be booting, but one that refuses the login will go on refusing."""
        self._client.connect_async(self._broker.host, self._broker.port, KEEPALIVE_SECONDS)
        self._client.loop_start()
        self._tried.wait(FIRST_TRY_SECONDS)
        if self._refused:
            raise EdgeError("Check the user in the MQTT URL, and the password in VOXVERIFY_MQTT_PASSWORD.")

    def publish(self, decision: Decision) -> None:
        """Not retained, and at QoS 0, which paho does not queue: an accept that came late would open a door."""
        if self._client.is_connected():
            self._client.publish(self._decisions, json.dumps({"event_type": decision.outcome} | decision.as_dict()))

    def stop(self) -> None:
        self._stopping = True
        with suppress(RuntimeError):  # not connected, so the will has said it
            self._client.publish(self._availability, "offline", qos=1, retain=True).wait_for_publish(FAREWELL_SECONDS)
        self._client.disconnect()

    def _on_connect(self, client: Client, _data: object, _flags: object, reason: ReasonCode, _more: object) -> None:
        if reason.is_failure:
            self._refused = reason in ("Not authorized", "Bad user name or password")
            self._lost(f"refuses the connection ({reason})")
            return
        discovery = f"homeassistant/event/voxverify/{self._broker.node}/config"
        client.publish(discovery, json.dumps(self._entity()), retain=True)
        client.publish(self._availability, "online", retain=True)
        if self._away:
            log.warning("The MQTT broker is connected.")
        self._away = False
        self._tried.set()

    def _lost(self, how: str) -> None:
        """An outage is logged once, however long it lasts."""
        if not (self._away or self._stopping):
            log.warning("The MQTT broker at %s:%d %s.", self._broker.host, self._broker.port, how)
        self._away = True
        self._tried.set()

    def _entity(self) -> dict[str, Any]:
        identifier = f"voxverify-{self._broker.node}"
        return {
            "name": "Decision",
            "unique_id": f"{identifier}-decision",
            "state_topic": self._decisions,
            "availability_topic": self._availability,
            "event_types": [Outcome.ACCEPT, Outcome.REJECT, Outcome.NO_SPEECH],
            "device": {"identifiers": [identifier], "name": f"voxverify {self._broker.node}"},
        }
