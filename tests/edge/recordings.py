"""Files as phones and browsers write them."""

from types import SimpleNamespace

import numpy as np
import pytest

av = pytest.importorskip("av", reason="needs the `formats` extra")


def record(path, samples, rate, container, codec, live=False):
    """samples: [samples] or [samples, 2]. A `live` recorder cannot go back to write the length."""
    layout = "mono" if samples.ndim == 1 else "stereo"
    frame = av.AudioFrame.from_ndarray(samples.astype(np.float32).reshape(1, -1), "flt", layout)
    frame.sample_rate, frame.pts = rate, 0
    options = {"movflags": "frag_keyframe+empty_moov"} if live and container == "mp4" else {}
    with (
        path.open("wb") as file,
        av.open(SimpleNamespace(write=file.write) if live else file, "w", container, options) as output,
    ):
        stream = output.add_stream(codec, rate=rate, layout=layout)
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return path
