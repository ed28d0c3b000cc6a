# PROMPT_COMMAND reads this file, rather than calling a function, because a nested bash inherits
# only the variable. $1 says where in PROMPT_COMMAND it stands, and $2 is $?.
HISTFILE=/dev/null
if [[ ${_replhold_tty:=$(command -p tty)} == "${REPLHOLD_TTY-}" ]]; then
  declare -F _replhold_hook >&2 || . "$REPLHOLD_SHIMS/hooks.bash"
  _replhold_hook "$1" "$2"
fi
return "$2"
