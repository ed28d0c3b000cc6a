# Loaded by shells after the user's own start-up files, which may have undone the
# session's environment.
export PAGER=cat GIT_PAGER=cat MANPAGER=cat PSQL_PAGER=cat
export HISTFILE=/dev/null
if [ "${TMUX-}" = /dev/null,0,0 ]; then
  unset TMUX STY ZELLIJ
fi
case :${PYTHONPATH-}: in
  *:"$REPLHOLD_SHIMS/python":*) ;;
  *) export PYTHONPATH="$REPLHOLD_SHIMS/python${PYTHONPATH:+:$PYTHONPATH}" ;;
esac
