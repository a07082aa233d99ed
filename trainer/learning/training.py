"""Trains the network to tell speakers apart.

The loss is a cross-entropy over speakers, and so bounds the information about the speaker from below.
"""

from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import cross_entropy, normalize
from tqdm import trange

from trainer.families.learned import Network
from trainer.learning.disturbance import Disturbance
from trainer.learning.examples import Examples
from trainer.learning.network import Embedder
from trainer.plan import Framing, Learned

CROPS, CROP_BLOCKS = 256, (4, 8)  # about one and two seconds
LEARNING_RATE, WEIGHT_DECAY = 1e-2, 0.05
SHARPNESS, MARGIN = 30.0, 0.2  # of the additive-margin softmax (Wang et al., 2018)
CHECKPOINT_STEPS = 500
COMPILED_STEPS = 2000  # compiling takes a minute, and makes a step three times as fast


def train_network(examples: Examples, framing: Framing, learned: Learned, seed: int, checkpoint: Path) -> Network:
    """Resumes from `checkpoint`, if it exists, and ends with the weights of a run that was never stopped."""
    torch.manual_seed(seed)
    embedder, disturbed = Embedder(framing, learned), Disturbance(framing.sample_rate, learned.bands)
    centres = torch.nn.Parameter(normalize(torch.randn(examples.speakers, learned.embedding)))
    optimisers = _optimisers(embedder, centres)
    parts, done = [embedder, torch.nn.ParameterList([centres]), *optimisers], 0
    if checkpoint.exists():
        done, *states = torch.load(checkpoint, weights_only=True)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)  # type: ignore[attr-defined]
    forward = torch.compile(embedder, dynamic=False) if learned.steps >= COMPILED_STEPS else embedder

    torch.set_flush_denormal(True)  # the gradients of unlikely speakers would otherwise slow every step
    for step in (bar := trange(done, learned.steps, initial=done, total=learned.steps, desc="learning", disable=None)):
        progress, rng = step / learned.steps, np.random.default_rng([seed, step])
        crops, labels = examples.draw(CROPS, framing.count * rng.choice(CROP_BLOCKS), rng)
        with torch.autocast("cpu", torch.bfloat16):
            logits = SHARPNESS * normalize(forward(*disturbed(crops, rng))) @ centres.T
        logits.data[np.arange(CROPS), labels] -= SHARPNESS * MARGIN * min(1.0, 3 * progress)
        # Rivals come from the speaker's own corpus, or the network would be paid for telling microphones and languages.
        logits.data.masked_fill_(torch.from_numpy(examples.corpora[labels, None] != examples.corpora), -torch.inf)
        loss = cross_entropy(logits, torch.from_numpy(labels))
        loss.backward()
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(0.01 + 30 * progress, 1, 1.5 * (1 - progress))
            optimiser.step()
            optimiser.zero_grad()
        centres.data *= 1 / centres.data.norm(dim=1, keepdim=True)  # far cheaper than normalising under autograd
        bar.set_postfix(loss=f"{loss.item():.2f}", refresh=False)
        if (step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == learned.steps:
            draft = checkpoint.with_suffix(".draft")
            torch.save([step + 1, *(part.state_dict() for part in parts)], draft)  # type: ignore[attr-defined]
            draft.replace(checkpoint)
    torch.set_flush_denormal(False)
    return embedder.export()


def _optimisers(embedder: Embedder, centres: torch.nn.Parameter) -> list[torch.optim.Optimizer]:
    """Muon for the matrices: in the same number of steps, it gets much further than Adam."""
    matrices = [parameter for parameter in embedder.parameters() if parameter.ndim == 2]
    others = [parameter for parameter in embedder.parameters() if parameter.ndim != 2]
    return [
        torch.optim.Muon(matrices, weight_decay=WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW([*others, centres], weight_decay=0, fused=True),
    ]
