# zsh reads our files, and each of those the user's file of the same name.
_replhold_own_zdotdir=${REPLHOLD_USER_ZDOTDIR-}
_replhold_use_own() {
  if [[ -n $_replhold_own_zdotdir ]]; then ZDOTDIR=$_replhold_own_zdotdir; else unset ZDOTDIR; fi
}
_replhold_use_ours() {
  _replhold_own_zdotdir=${ZDOTDIR-}
  ZDOTDIR=$REPLHOLD_SHIMS/zsh
}

_replhold_use_own
[[ -o interactive ]] && . "$REPLHOLD_SHIMS/before.sh"
if [[ -n ${REPLHOLD_BARE-} ]]; then
  unset REPLHOLD_BARE
  unsetopt rcs
elif [[ -f ${ZDOTDIR:-$HOME}/.zshenv ]]; then
  . "${ZDOTDIR:-$HOME}/.zshenv"
fi

if [[ -o interactive && -o rcs ]]; then
  _replhold_use_ours
elif [[ -o interactive ]]; then
  . "$REPLHOLD_SHIMS/zsh/prompts.zsh"
fi
