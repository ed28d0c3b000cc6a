"""Going back to before a cell or a restore.

`steps` keeps the earlier states. The one before a cell is a `snapshot`: a frozen copy of the
kernel, which costs only the memory that has changed since. To go back, `rewind` compares a `survey`
of each variable there with one of the variable here, and fetches only those that differ. The state
before a restore is just the objects that it displaced.
"""
