"""`trainer evaluate`: a model's errors on a corpus or a list of trials, measured through the runtime's `Verifier`."""
