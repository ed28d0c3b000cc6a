"""Sourced by gdb."""

import os
import sys

sys.path.append(os.path.dirname(os.path.abspath(__file__)))
__import__("_replhold_debug.gdb_commands")
sys.path.pop()
