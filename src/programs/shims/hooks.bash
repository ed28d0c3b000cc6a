# Makes bash declare its prompts. It is written for bash 3.2, and 9 is the terminal.
_replhold_id=$$.$RANDOM _replhold_count=0 _replhold_has_begun= _replhold_arranged=

_replhold_mark() {
  builtin printf '\033]7788;%s\007' "$REPLHOLD_MARK;$_replhold_id;$_replhold_count;$1" >&9
}

# Puts us first and last, around the user's hooks.
_replhold_arrange() {
  [[ $_replhold_arranged && ${PROMPT_COMMAND[*]-} == "$_replhold_arranged" ]] && return
  local call='{ . "$REPLHOLD_SHIMS/prompts.bash" replhold_boot $? && :; } 9>&2 2>/dev/null'
  local first=${call/_boot/_first} last=${call/_boot/_last} newline=$'\n'
  local own=${PROMPT_COMMAND:=} all
  all=("${PROMPT_COMMAND[@]}")
  local count=${#all[@]}
  local end=${all[count - 1]}
  [[ $own == "$first"* && $end == *"$last" ]] && return

  own=${own//replhold_first/replhold_boot}
  own=${own//replhold_last/replhold_boot}
  [[ $own == "$call" ]] && own=
  # A file that has replaced our hook will do so again if it is read again. From 5.1 on, a
  # further element outlasts that.
  local version=$((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1]))
  if [[ $version -ge 501 && ($count -gt 1 || ($own && $own != *replhold_boot*)) ]]; then
    PROMPT_COMMAND[0]=$first$newline$own
    if [[ $end != "$last" ]]; then
      PROMPT_COMMAND=("${PROMPT_COMMAND[@]//replhold_last/replhold_boot}" "$last")
    fi
  else
    PROMPT_COMMAND=$first$newline$own$newline$last
  fi
  _replhold_arranged=${PROMPT_COMMAND[*]}
}

_replhold_begin() {
  _replhold_status=$1 _replhold_has_begun=1
  [[ $_replhold_count == 0 ]] && _replhold_status=
  _replhold_count=$((_replhold_count + 1))
}

# The prompts only name the marks, so another shell that inherits them shows nothing.
_replhold_finish() {
  _replhold_has_begun=
  HISTFILE=/dev/null
  local folder=";cwd=$PWD"
  [[ $PWD == *[[:cntrl:]]* ]] && folder=
  _replhold_mark "hooked;program=bash;wraps=1;status=$_replhold_status$folder"
  shopt -q promptvars || return 0

  local open=$'\001\033]7788;'"$REPLHOLD_MARK;$_replhold_id;$_replhold_count;" close=$'\007\002'
  _replhold_start=${open}start$close _replhold_ready=${open}ready$close
  _replhold_more=${open}more$close
  local start='${_replhold_start-}' ready='${_replhold_ready-}' more='${_replhold_more-}'
  [[ ${PS1-} == "$start"*"$ready" && ${PS2-} == *"$more" ]] && return
  local one=${PS1-} two=${PS2-}
  one=${one//"$start"} two=${two//"$more"}
  PS1=$start${one//"$ready"}$ready PS2=$two$more
}

_replhold_hook() {
  case $1 in
    replhold_first)
      _replhold_begin "$2"
      # A command may have put another hook before us, whose status we then have.
      [[ ${PROMPT_COMMAND-} == '{ . "$REPLHOLD_SHIMS'* ]] || _replhold_status=
      _replhold_mark hooks
      ;;
    replhold_last | replhold_boot)
      # Between the two ends it is a leftover, which a tool such as starship has kept.
      [[ $1 == replhold_boot && $_replhold_has_begun ]] && return
      if [[ ! $_replhold_has_begun ]]; then
        _replhold_begin "$2"
        # Only an element of its own gets the command's status.
        [[ ${PROMPT_COMMAND[1]-} ]] || _replhold_status=
      fi
      _replhold_arrange
      _replhold_finish
      ;;
  esac
}

# Input must arrive unchanged: past the user's key bindings, and also when it holds a "!".
set +H
bind 'set enable-bracketed-paste on' 2>/dev/null
