import json
import re
import subprocess
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge import Decision, EdgeError, Outcome
from edge.cli.demo import SAMPLES
from edge.store import Store
from tests.edge.mosquitto import PASSWORD, Mosquitto
from tests.edge.processes import program, started
from tests.edge.soundcard import eventually

mqtt = pytest.importorskip("edge.actions.mqtt", reason="needs the `serve` extra")
OWNER = SAMPLES / "owner.flac"


@pytest.fixture
def broker(tmp_path, monkeypatch):
    monkeypatch.setenv("VOXVERIFY_MQTT_PASSWORD", PASSWORD)
    return Mosquitto(tmp_path)


def accept(name):
    return Decision(Outcome.ACCEPT, name, {name: 7.0}, 1.0, 0.0, 1.0, {})


def test_home_assistant_can_discover_the_decisions_and_none_is_retained(edge, broker, enrolled):
    Store().add(replace(enrolled["owner"], name="Zoë/#+"))
    with broker.running(), broker.watched() as next_on:
        code, out, err = edge("listen", "--json", "--mqtt", broker.url, OWNER)
        config, decision, online, offline = map(next_on, ["config", "decision", "availability", "availability"])
    entity, printed = json.loads(config.payload), json.loads(out)
    assert (code, err, printed["speaker"]) == (0, "", "Zoë/#+")
    assert config.topic == "homeassistant/event/voxverify/hall/config"
    assert (entity["state_topic"], entity["availability_topic"]) == (decision.topic, online.topic)
    assert json.loads(decision.payload) == printed | {"event_type": "accept"}
    assert "accept" in entity["event_types"]
    assert (online.payload, offline.payload) == (b"online", b"offline")
    assert [message.retain for message in (config, online, offline, decision)] == [True, True, True, False]


def test_a_killed_command_goes_offline(broker, stored_owner):
    with broker.running(), broker.watched() as next_on:
        with started("listen", "--mqtt", broker.url, "--rate", "16000", "-"):
            assert next_on("availability").payload == b"online"
        assert next_on("availability").payload == b"offline"


def test_it_connects_late_and_again_and_sends_no_stale_decision(broker, caplog):
    with mqtt.to_mqtt(mqtt.Broker.parse(broker.url, ""), PASSWORD) as publish:
        for outages in (1, 2):
            assert eventually(lambda outages=outages: len(caplog.messages) == 2 * outages - 1)
            publish(accept("stale"))
            with broker.running(), broker.watched() as next_on:
                assert eventually(lambda outages=outages: caplog.text.count("is connected") == outages)
                assert next_on("availability").payload == b"online"
                assert next_on("config").retain
                publish(accept("fresh"))
                assert json.loads(next_on("decision").payload)["speaker"] == "fresh"


def test_a_wrong_password_is_an_error(edge, broker, stored_owner, monkeypatch):
    monkeypatch.setenv("VOXVERIFY_MQTT_PASSWORD", "wrong")
    with broker.running():
        code, out, err = edge("listen", "--mqtt", broker.url, OWNER)
    assert (code, out) == (2, "")
    assert "VOXVERIFY_MQTT_PASSWORD" in err


@pytest.mark.parametrize("trusted", [True, False])
def test_tls_checks_the_certificate(broker, tmp_path, monkeypatch, caplog, trusted):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -nodes -newkey ed25519 -subj /CN=broker -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([program("openssl", "openssl"), *request.split(), "-keyout", key, "-out", certificate], check=True)
    broker.config.write_text(f"{broker.config.read_text()}keyfile {key}\ncertfile {certificate}\n")
    if trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with broker.running(), mqtt.to_mqtt(mqtt.Broker.parse(broker.url.replace("mqtt:", "mqtts:"), ""), PASSWORD):
        assert ("certificate" in caplog.text) != trusted
        assert len(caplog.messages) == (0 if trusted else 1)


def test_the_url_has_defaults_and_gives_a_name_that_discovery_allows():
    assert mqtt.Broker.parse("mqtts://a%40b@hub", "pi.local-listen") == ("hub", 8883, True, "a@b", "pi-local-listen")


@pytest.mark.parametrize(
    "url", ["hub", "http://hub", "mqtt://", "mqtt://a..b", "mqtt://hub:secret", "mqtt://pi:secret@hub"]
)
def test_a_bad_url_is_refused_without_repeating_it(url):
    with pytest.raises(EdgeError, match="MQTT") as refusal:
        mqtt.Broker.parse(url, "pi")
    assert "secret" not in str(refusal.value)


@settings(max_examples=200)
@given(st.text("a1:@/[]%#+?. \0é\udcff", max_size=12))
def test_any_url_is_refused_or_gives_a_broker_that_paho_takes(text):
    with suppress(EdgeError):
        broker = mqtt.Broker.parse(f"mqtt://{text}", "hall")
        assert re.fullmatch(r"[\w-]+", broker.node, re.ASCII)
        mqtt.Publisher(broker, None)  # it connects only when it is started
