# shellcheck shell=bash
# For recipes that skip their finished steps.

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
