"""Training of the learned family. Only examples.py and stream.py do without torch."""
