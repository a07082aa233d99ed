"""Answers a request with the upstream's transcript if an enrolled speaker made it, and else with an empty one."""

import time
from collections.abc import Callable

from wyoming.asr import Transcript
from wyoming.audio import AudioStop
from wyoming.event import Event

from edge.decision import Decision, Outcome
from edge.errors import EdgeError
from edge.roster import LiveRoster, Roster
from edge.serve.link import Address, upstream_link
from edge.serve.request import Request
from edge.serve.utterance import UtteranceVerifier
from edge.verifier import Caution

TRANSCRIPT_SECONDS = 120.0


class Gate:
    """`announce` hears of a decision just before the client does, and of none whose request failed."""

    def __init__(
        self, live: LiveRoster, upstream: Address, announce: Callable[[Decision], None], pass_all: bool = False
    ) -> None:
        self._live, self._upstream, self._announce, self._pass_all = live, upstream, announce, pass_all
        self._caution = Caution()  # one for all: every satellite's audio comes by way of Home Assistant

    async def answer(self, request: Request) -> Transcript:
        roster = self._live.current()
        decision, transcript = await self._relay(request, self._verifier(roster, request.sample_rate))
        if decision.outcome is Outcome.REJECT:
            self._caution.tighten(time.monotonic())
        decision = self._live.confirmed(decision, roster)
        passed = transcript if self._passes(decision) else Transcript("")
        # Ours come last, since an upstream may hand back a context that the client made up.
        verdict = {"outcome": decision.outcome, "speaker": decision.speaker, "scores": dict(decision.scores)}
        reply = Transcript(passed.text, (passed.context or {}) | verdict, passed.language)
        self._announce(decision)
        return reply

    async def _relay(self, request: Request, verifier: UtteranceVerifier) -> tuple[Decision, Transcript]:
        async with upstream_link(self._upstream) as upstream:
            for event in request.opening:
                await upstream.write(event)
            async for event, samples in request.audio():
                await upstream.write(event)
                verifier.feed(samples)
            decision = verifier.finish()
            if not self._passes(decision):
                return decision, Transcript("")  # without `audio-stop`, the upstream is spared the work
            await upstream.write(AudioStop().event())
            return decision, await upstream.receive("transcript", _transcript, TRANSCRIPT_SECONDS)

    def _verifier(self, roster: Roster, sample_rate: int) -> UtteranceVerifier:
        if not roster.profiles:
            raise EdgeError("Nobody is enrolled any more. Run `edge enroll NAME`.")
        profiles, rate = roster.profiles.values(), self._live.false_accept
        verifier = UtteranceVerifier(roster.model, profiles, sample_rate=sample_rate, false_accept=rate, early=False)
        self._caution.relax(time.monotonic())
        verifier.reset(self._caution)
        return verifier

    def _passes(self, decision: Decision) -> bool:
        return self._pass_all or decision.outcome is Outcome.ACCEPT


def _transcript(event: Event) -> Transcript:
    transcript = Transcript.from_event(event)
    if not (isinstance(transcript.text, str) and isinstance(transcript.context, dict | None)):
        raise TypeError
    return transcript
