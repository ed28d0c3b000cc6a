# Makes zsh declare its prompts. It is loaded after the user's own start-up files.
. "$REPLHOLD_SHIMS/after.sh"
zsh() { ZDOTDIR=$REPLHOLD_SHIMS/zsh command zsh "$@" }

typeset -g _replhold_id=$$.$RANDOM$RANDOM _replhold_status= _replhold_has_begun=
typeset -gi _replhold_count=0 _replhold_wrappings=0

_replhold_mark() {
  [[ $TTY == $REPLHOLD_TTY ]] || return 0
  print -rn -- $'\e]7788;'"$REPLHOLD_MARK;$_replhold_id;$_replhold_count;$1"$'\a' >$TTY
}

_replhold_begin() {
  _replhold_has_begun=1 _replhold_status=
  if (( _replhold_count++ )); then _replhold_status=$1; fi
}

_replhold_first() {
  local last=$?
  emulate -L zsh -o no_xtrace
  _replhold_begin $last
  _replhold_arrange
  _replhold_mark hooks
  return last
}

_replhold_last() {
  local last=$?
  [[ -n $_replhold_has_begun ]] || _replhold_begin $last
  _replhold_has_begun=
  _replhold_settle
  emulate -L zsh -o no_xtrace
  _replhold_arrange
  local folder=";cwd=$PWD"
  [[ $PWD == *[[:cntrl:]]* ]] && folder=
  _replhold_mark "hooked;program=zsh;wraps=1;status=$_replhold_status$folder"
  _replhold_mark start
}

# At each prompt, since the user's files may be read again.
_replhold_settle() {
  unset HISTFILE
  # Input must mean what it would in a script, and nothing may draw over unfinished output.
  setopt interactive_comments no_bang_hist no_prompt_sp no_correct no_correct_all
}

# The line editor has started, for a command, for the rest of one, or for a question.
_replhold_ready() {
  emulate -L zsh -o no_xtrace
  zle -R
  _replhold_arrange_hooks
  case $CONTEXT in
    start) _replhold_mark ready ;;
    cont) (( ++_replhold_count )); _replhold_mark 'more;program=zsh;wraps=1' ;;
  esac
}

# Puts us before and after the user's hooks, wherever those have moved us.
_replhold_arrange_hooks() {
  if [[ $functions[precmd] != *_replhold_first* ]]; then
    functions[precmd]="_replhold_first && :"$'\n'"$functions[precmd]"
  fi
  precmd_functions=(${precmd_functions:#_replhold_last} _replhold_last)
}

_replhold_arrange() {
  emulate -L zsh
  _replhold_arrange_hooks
  [[ -o zle ]] || return 0
  # Plugins put quotes into pasted text.
  zle -A .bracketed-paste bracketed-paste 2>/dev/null
  # The limit is for a plugin that wraps ours just as often.
  if [[ $widgets[zle-line-init] != user:_replhold_* ]] && (( ++_replhold_wrappings < 20 )); then
    local name=_replhold_line_init_$_replhold_wrappings own=:
    zle -A zle-line-init $name 2>/dev/null && own="zle $name"
    functions[$name]="$own; _replhold_ready"
    zle -N zle-line-init $name
  fi
}

_replhold_settle
_replhold_arrange
