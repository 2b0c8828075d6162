# shellcheck shell=bash
# For recipes that skip their finished steps. With $dry set, steps are only printed.
dry='' planned=' '

# claim_folder OUT SETTINGS...: refuses an OUT that a run with other settings has used.
claim_folder() {
  local record=$1/settings
  mkdir -p "$1"
  shift
  if [[ -f $record && $(ls -A "${record%/*}") != settings && $(<"$record") != "$*" ]]; then
    echo "error: ${record%/*} holds a run with other settings ($(<"$record")); name a new folder" >&2
    exit 1
  fi
  printf '%s\n' "$*" > "$record"
}

# Prints words as a command line that can be pasted.
quoted() {
  local word line=()
  for word; do
    [[ $word =~ ^[[:alnum:]_./:=,+%*@-]+$ ]] && line+=("$word") || line+=("$(printf %q "$word")")
  done
  echo "${line[*]}"
}

pending() { [[ ! -e $1 && $planned != *" $1 "* ]] && planned+="$1 "; }

# step RESULT COMMAND...: runs it unless RESULT is there, which then marks it as done.
step() {
  pending "$1" || return 0
  quoted "${@:2}"
  [[ $dry ]] && return
  "${@:2}"
  [[ -e $1 ]] || touch "$1"
}

# into FILE COMMAND...: the same, for a command that prints its result.
into() {
  pending "$1" || return 0
  echo "$(quoted "${@:2}") > $(quoted "$1")"
  [[ $dry ]] && return
  "${@:2}" > "$1.partial"
  mv "$1.partial" "$1"
}
