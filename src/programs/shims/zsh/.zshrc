_replhold_use_own
[[ -f ${ZDOTDIR:-$HOME}/.zshrc ]] && . "${ZDOTDIR:-$HOME}/.zshrc"
. "$REPLHOLD_SHIMS/zsh/prompts.zsh"
