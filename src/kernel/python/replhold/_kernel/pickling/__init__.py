"""Pickles what cells define by value, since no other process can import it.

`reducers` takes objects apart and `rebuild` puts them together. Checkpoints use them as they
are; `pools` extends them for the workers of `multiprocessing`.
"""
