"""Shared by the scripts beside it, and `exchange` and `places` also by the kernel."""
