# Loaded by shells before the user's own start-up files. Those often start a multiplexer
# unless one is running, and it would hide the shell behind a screen.
if [ -z "${TMUX-}" ]; then
  export TMUX=/dev/null,0,0 STY=replhold ZELLIJ=0
fi
