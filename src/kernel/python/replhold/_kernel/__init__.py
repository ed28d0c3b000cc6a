"""The runner: executes cells for the holder. Nothing here is public.

`boot` starts `loop`, which answers one request at a time from `channel`. Whatever a trivial cell
does not need is imported on first use, inside `shelter.standard_library()`.

Modules loaded at start write `TYPE_CHECKING = False` because importing `typing` would cost more
than all of them together.
"""
