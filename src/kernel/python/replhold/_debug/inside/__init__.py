"""Code that runs inside a debugger, on a Python that may be as old as 3.8.

The two scripts import `_replhold_debug` from this folder, and nothing else of `replhold`.
"""
