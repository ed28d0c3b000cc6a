"""The suite, done with replhold and with a one-shot shell and tmux."""
