# From here on zsh reads the user's own files.
if [[ -n $REPLHOLD_USER_ZDOTDIR ]]; then ZDOTDIR=$REPLHOLD_USER_ZDOTDIR; else unset ZDOTDIR; fi
[[ -f ${ZDOTDIR:-$HOME}/.zshenv ]] && . "${ZDOTDIR:-$HOME}/.zshenv"

if [[ -o interactive ]]; then
  _replhold_once() {
    precmd_functions=(${precmd_functions:#_replhold_once} _replhold_mark)
    . "$REPLHOLD_SHIMS/shell.sh"
    unset HISTFILE
    # The last two would draw over output that lacks a final newline.
    unsetopt bang_hist prompt_sp prompt_cr
    _replhold_mark
  }
  _replhold_mark() { print -n '\e]133;A\a' }
  precmd_functions+=(_replhold_once)
  unsetopt prompt_sp
  zsh() { ZDOTDIR=$REPLHOLD_SHIMS/zsh command zsh "$@" }
fi
