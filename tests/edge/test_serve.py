"""`edge serve`, between the wyoming package's own client and a stand-in for speech-to-text."""

import asyncio
import json
import signal
import socket
from contextlib import ExitStack, suppress
from threading import Thread

import numpy as np
import pytest
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

pytest.importorskip("wyoming", reason="needs the `serve` extra")

from wyoming.audio import AudioChunk, AudioStart
from wyoming.event import Event, read_event, write_event
from wyoming.info import Describe, Info
from wyoming.ping import Ping

from edge import EdgeError, load_profiles
from edge.cli.demo import SAMPLES
from edge.install import install
from edge.roster import LiveRoster
from edge.serve import link, server
from edge.serve.gate import Gate
from edge.serve.link import Address
from edge.serve.utterance import UtteranceVerifier
from edge.store import Store
from tests.edge.fuzzing import spoilt
from tests.edge.mosquitto import PASSWORD, Mosquitto
from tests.edge.processes import line_with
from tests.edge.satellite import INFO, MODEL, exchange, pcm, proxy, say, send, speech_to_text, utterance, words
from tests.edge.speech import OWNER, RATE, STRANGER, judge, sample
from tests.edge.variants import one_chance


@pytest.fixture
def upstream():
    with speech_to_text() as service:
        yield service


@pytest.fixture
def served(upstream, stored_owner):
    with proxy(upstream.uri) as process:
        yield process


def printed(process):
    """Ends the proxy, and gives the speaker of each decision that it announced."""
    process.send_signal(signal.SIGINT)
    out, err = process.communicate()
    assert process.returncode == 130
    assert b"Traceback" not in err
    return [json.loads(line)["speaker"] for line in out.splitlines()]


def connect(uri):
    return socket.create_connection(Address.parse(uri), timeout=60)


def test_it_describes_the_upstream_on_loopback_and_answers_pings(served):
    assert served.uri.startswith("tcp://127.0.0.1:")
    (program,) = Info.from_event(send(served.uri, [Event("unknown"), Describe().event()])).asr
    assert (program.models, program.supports_transcript_streaming) == ([MODEL], False)
    assert send(served.uri, [Ping("hello").event()]) == Event("pong", {"text": "hello"})


def test_only_the_owner_s_words_pass_and_the_name_is_in_the_context(served):
    claim = {"speaker": "owner", "room": "hall"}
    owner, stranger, nobody = (
        say(served.uri, audio, language="en", context=claim) for audio in (OWNER, STRANGER, OWNER[:0])
    )
    assert (owner.text, owner.language, owner.context["room"]) == (words(pcm(OWNER)), "en", "hall")
    assert (stranger.text, nobody.text) == ("", "")
    assert [reply.context["outcome"] for reply in (owner, stranger, nobody)] == ["accept", "reject", "no_speech"]
    assert [reply.context["speaker"] for reply in (owner, stranger, nobody)] == printed(served) == ["owner", None, None]


def test_pass_all_passes_a_stranger_without_a_name_and_mqtt_hears_of_both(
    upstream, stored_owner, tmp_path, monkeypatch
):
    monkeypatch.setenv("VOXVERIFY_MQTT_PASSWORD", PASSWORD)
    broker = Mosquitto(tmp_path)
    with (
        broker.running(),
        broker.watched() as next_on,
        proxy(upstream.uri, "--pass-all", "--mqtt", broker.url) as served,
    ):
        for samples, name in ((OWNER, "owner"), (STRANGER, None)):
            reply = say(served.uri, samples, context={"speaker": "made up"})
            assert (reply.text, reply.context["speaker"]) == (words(pcm(samples)), name)
            assert json.loads(next_on("decision").payload)["speaker"] == name


def test_a_stranger_before_after_or_amid_the_owner_is_rejected(served):
    for parts in ([STRANGER, OWNER], [OWNER, STRANGER], [OWNER, OWNER, STRANGER, OWNER, OWNER]):
        assert say(served.uri, np.concatenate(parts)).text == ""


@pytest.mark.parametrize("stranger_first", [True, False])
def test_no_amount_of_the_owner_s_speech_carries_a_stranger_s(model, enrolled, stranger_first):
    parts = [STRANGER[: 3 * RATE], np.tile(sample("owner-enroll"), 2)]
    samples, profiles = np.concatenate(parts if stranger_first else parts[::-1]), [enrolled["owner"]]
    assert judge(model, profiles, samples, early=False).outcome == "accept"
    verifier = UtteranceVerifier(model, profiles, sample_rate=RATE, early=False)
    verifier.feed(samples)
    assert verifier.finish().outcome == "reject"


def test_another_audio_format_is_judged_and_forwarded_unchanged(served):
    audio = np.rint(np.repeat(soxr.resample(OWNER, RATE, 48000), 2) * 2.0**30).astype("<i4").tobytes()
    assert send(served.uri, utterance(audio, 48000, 4, 2)).data["text"] == words(audio)


def test_eight_satellites_do_not_mix_and_stalled_clients_harm_none(model, served, stored_owner):
    voices = [np.frombuffer(pcm((STRANGER if i % 2 else OWNER)[160 * i :]), "<i2") for i in range(8)]

    async def together():
        return await asyncio.gather(*(exchange(served.uri, utterance(voice.tobytes())) for voice in voices))

    with connect(served.uri), connect(served.uri) as stalled, stalled.makefile("wb") as file:
        for event in utterance(pcm(OWNER))[:-1]:
            write_event(event, file)
        replies = asyncio.run(together())
    for i, (voice, reply) in enumerate(zip(voices, replies, strict=True)):
        assert reply.data["text"] == ("" if i % 2 else words(voice.tobytes()))
        assert reply.data["context"]["scores"] == judge(model, [stored_owner], voice, early=False).scores
    assert printed(served).count("owner") == 4


def test_a_dead_upstream_accepts_nobody_and_the_proxy_outlives_it(served, upstream):
    def hang_up():
        raise OSError

    upstream.before_answering = hang_up
    assert "too early" in send(served.uri, utterance(pcm(OWNER))).data["text"]
    upstream.before_answering = lambda: None
    assert say(served.uri, OWNER).text
    upstream.shutdown()
    upstream.server_close()
    for events in (utterance(pcm(OWNER)), [Describe().event()]):
        reply = send(served.uri, events)
        assert reply.type == "error"
        assert "cannot be reached" in reply.data["text"]
    assert printed(served) == ["owner"]


def test_a_profile_removed_during_transcription_is_not_accepted_and_a_new_one_is(served, upstream, enrolled):
    upstream.before_answering = lambda: Store().remove("owner")
    assert say(served.uri, OWNER).text == ""
    upstream.before_answering = lambda: None
    assert "Nobody is enrolled" in send(served.uri, utterance(pcm(OWNER))).data["text"]
    Store().add(enrolled["stranger"])
    assert say(served.uri, sample("stranger-enroll")[: 5 * RATE]).context["speaker"] == "stranger"


def test_a_reject_tightens_the_rate_across_connections_and_models(served, tmp_path):
    install(str(one_chance(tmp_path / "a").folder), Store())
    assert [bool(say(served.uri, samples).text) for samples in (OWNER, STRANGER)] == [True, False]
    install(str(one_chance(tmp_path / "b").folder), Store())
    assert say(served.uri, OWNER).text == ""


def test_bad_audio_gets_an_error_that_names_its_cause(served):
    start, *chunks, stop = utterance(pcm(OWNER))[1:]
    cases = {
        "without `audio-start`": [*chunks, stop],
        "rate must be": [AudioStart(0, 2, 1).event()],
        "width must be": [Event("audio-start", {"rate": RATE, "width": "2", "channels": 1})],
        "changes its format": [start, *chunks, AudioChunk(8000, 2, 1, bytes(2)).event(), stop],
        "whole samples": [start, *chunks, AudioChunk(RATE, 2, 1, bytes(3)).event(), stop],
        "over 120 s": [AudioStart(8000, 1, 1).event(), AudioChunk(8000, 1, 1, bytes(8000 * 121)).event()],
    }
    for cause, events in cases.items():
        reply = send(served.uri, events)
        assert reply.type == "error"
        assert cause in reply.data["text"]
    assert printed(served) == []


def test_what_is_not_wyoming_ends_only_its_own_connection(served):
    huge = b'{"type": "audio-chunk", "payload_length": 9000000000}\n'
    odd = [b"[]\n", b"{}\n", b'{"type": "ping", "data": 3}\n', b'{"type": "ping", "data_length": "3"}\n']
    for message in (huge, *odd, b"[" * 60000 + b"\n", b"GET / HTTP/1.1\r\n"):
        with connect(served.uri) as client, client.makefile("rb") as file:
            client.sendall(message)
            reply = read_event(file)
        assert reply is None or reply.type == "error"
        assert message is not huge or "smaller chunks" in reply.data["text"]
    assert say(served.uri, OWNER).text


def replies(uri, headers):
    """To events as they go over the wire. Each that says so is followed by four bytes of audio."""
    with connect(uri) as client, client.makefile("rb") as file, suppress(ConnectionError):
        for header in headers:
            sized = isinstance(header, dict) and "payload_length" in header
            client.sendall(json.dumps(header).encode() + b"\n" + bytes(4 * sized))
        client.shutdown(socket.SHUT_WR)
        return list(iter(lambda: read_event(file), None))
    return []


FORMAT = {"rate": RATE, "width": 2, "channels": 1}
CONVERSATION = [
    {"type": "ping", "data": {"text": "a"}, "data_length": 0},
    {"type": "transcribe", "data": {"language": "en", "context": {"a": 1}}},
    {"type": "audio-start", "data": FORMAT},
    {"type": "audio-chunk", "data": FORMAT | {"timestamp": 0}, "payload_length": 4},
    {"type": "audio-stop"},
]


def test_no_spoilt_message_from_either_side_is_unforeseen(upstream, stored_owner):
    def foreseen(events):
        return not any("Unexpected" in event.data["text"] for event in events if event.type == "error")

    @settings(max_examples=300)
    @given(spoilt(CONVERSATION))
    def from_the_client(headers):
        assert foreseen(replies(served.uri, headers))

    @settings(max_examples=100)
    @given(spoilt({"text": "a", "context": {"a": 1}, "language": "en"}) | spoilt({"asr": INFO.event().data["asr"]}))
    def from_the_upstream(data):
        upstream.alter = lambda event: Event(event.type, json.loads(json.dumps(data).replace("\\ud800", "a")))
        assert foreseen(replies(served.uri, CONVERSATION) + replies(served.uri, [{"type": "describe"}]))

    with proxy(upstream.uri, "--pass-all") as served:
        for output in (served.stdout, served.stderr):
            Thread(target=output.read, daemon=True).start()  # or a full pipe would stall it
        from_the_client()
        from_the_upstream()
        upstream.alter = lambda event: event
        assert say(served.uri, OWNER).context["speaker"] == "owner"


def test_a_crowd_is_refused_until_it_leaves(served):
    with ExitStack() as crowd:
        for _ in range(server.MOST_CLIENTS):
            crowd.enter_context(connect(served.uri))
        assert "clients already" in send(served.uri, [Ping().event()]).data["text"]
    assert any(send(served.uri, [Ping().event()]).type == "pong" for _ in range(100))


@pytest.mark.parametrize(("module", "limit"), [(link, "STALL_SECONDS"), (server, "REPLY_SECONDS")])
def test_a_stalled_client_is_sent_away_undecided(upstream, stored_owner, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 0.5)
    address, announced = Address.parse(upstream.uri), []

    async def stall():
        bound, gate = asyncio.Future(), Gate(LiveRoster(Store()), address, announced.append)
        serving = asyncio.create_task(
            server.Server(address, gate.answer).run(Address.parse("tcp://:0"), bound.set_result)
        )
        reply = await exchange(str(await bound), utterance(pcm(OWNER))[:-1])
        serving.cancel()
        return reply

    assert "0.5 s" in asyncio.run(stall()).data["text"]
    assert announced == []


def test_enrolling_through_a_satellite_passes_no_words_and_ends(edge, upstream):
    replies = []
    with proxy(upstream.uri, "--enroll", "ana") as served:
        for sentence in np.array_split(sample("owner-enroll"), 5):
            replies.append(say(served.uri, sentence))
            if replies[-1].context["enrolment_progress"] == 1:
                break
        assert served.wait(120) == 0
        assert line_with(b"keeps this speech", served.stderr)
    assert {reply.text for reply in replies} == {""}
    assert [profile.name for profile in load_profiles()] == ["ana"]
    assert edge("verify", SAMPLES / "owner.flac")[0] == 0


@given(st.text() | st.from_regex(r"tcp://[][a:.@]{0,6}:[-0-9]{0,6}", fullmatch=True))
def test_any_text_is_refused_or_gives_a_host_and_a_port(text):
    with suppress(EdgeError):
        address = Address.parse(text)
        assert address.host
        assert str(address).endswith(f":{address.port}")


def test_what_cannot_work_is_refused_at_the_start(edge, upstream, stored_owner):
    cases = {
        "tcp://HOST:PORT": ["--uri", "localhost"],
        "Cannot listen": ["--uri", upstream.uri],
        "already enrolled": ["--uri", "tcp://:0", "--enroll", "owner"],
    }
    for cause, options in cases.items():
        code, _, err = edge("serve", "--upstream", upstream.uri, *options)
        assert code == 2
        assert cause in err
