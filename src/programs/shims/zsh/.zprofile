_replhold_use_own
[[ -f ${ZDOTDIR:-$HOME}/.zprofile ]] && . "${ZDOTDIR:-$HOME}/.zprofile"
_replhold_use_ours
