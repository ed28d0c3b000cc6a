"""Keeps the user's modules as they are on disk, or says that they are not.

`loading` notes the text that each module was imported from, and `watch` finds the files that have
changed since. `plan` compares the two texts. If a fresh interpreter would differ only in what can
be set from outside, `patch` sets that. Otherwise the module is stale until `rerun` runs it again.
`current` is what the rest of the kernel calls.
"""
