"""`replhold.debug` beside the released build, and beside the debuggers' own loops."""
