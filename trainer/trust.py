"""How far calibration trusts each kind of stream to treat strange voices and microphones as it does the corpus's."""

from typing import NamedTuple


class Trust(NamedTuple):
    levellings: tuple[float, ...]  # the shares of the scenes' differences that are taken out of the score, in turn
    margin: float  # in nats over the pool of all corpora, at least: somewhere, voices and rooms are more alike
    change_margin: float = 0.0  # further nats, where the setting has changed since enrolment
    lost_owners: float = 0.1  # Wald's bound on what early rejection gives up on; few would be accepted later


GMM = Trust((), margin=0.5)
NETWORK = Trust((0.5,), margin=0.9)
# An encoder still hears a shared microphone across a room, and would accept many whom the cheap stream doubts.
ENCODER = Trust((1, 1, 1), margin=0.5, change_margin=0.8, lost_owners=0.02)
