#!/usr/bin/env bash
# Inputs arrive as environment variables and are only ever passed on as single arguments.
set -euo pipefail

zipapp="$GITHUB_ACTION_PATH/../../../dist/llm-handshake.pyz"
python="${INPUT_PYTHON:-$(command -v python3 || echo python)}"
summary="$(mktemp)"
trap 'rm -f "$summary"' EXIT
options=(--format markdown "--output=$summary")

finish() {
  echo "exit-code=$1" >>"$GITHUB_OUTPUT"
  if [[ -s $summary ]]; then
    cat "$summary"
  else
    echo "llm-handshake made no report (exit code $1). The step's log says why."
  fi >>"$GITHUB_STEP_SUMMARY"
  exit "$1"
}

refuse() {
  echo "llm-handshake: $1" >&2
  finish 2
}

option() {
  if [[ -n $2 ]]; then options+=("--$1=$2"); fi
}

switch() {
  case $2 in
    true | True | TRUE) options+=("--$1") ;;
    false | False | FALSE | "") ;;
    *) refuse "the input $1 takes true or false" ;;
  esac
}

report="${INPUT_REPORT:-}"
if [[ $report == *[$'\r\n']* ]]; then refuse "the input report has a line break"; fi
if [[ -n $report ]]; then options+=(--format json "--output=$report"); fi
option base-url "${INPUT_BASE_URL:-}"
option model "${INPUT_MODEL:-}"
option probes "${INPUT_PROBES:-}"
option config "${INPUT_CONFIG:-}"
option endpoint "${INPUT_ENDPOINT:-}"
option baseline "${INPUT_BASELINE:-}"
switch no-auth "${INPUT_NO_AUTH:-}"
switch allow-inference "${INPUT_ALLOW_INFERENCE:-}"

# A line is a flag and, after a space or =, all the rest as its value.
while IFS=$' \t\r' read -r flag value; do
  case $flag in
    "") ;;
    *=*) options+=("$flag${value:+ $value}") ;;
    *) options+=("$flag${value:+=$value}") ;;
  esac
done <<<"${INPUT_ARGS:-}"

if [[ -n ${INPUT_API_KEY:-} ]]; then
  export OPENAI_API_KEY="$INPUT_API_KEY"
  # A key that is given together with a URL is meant for that URL.
  if [[ -n ${INPUT_BASE_URL:-} ]]; then export OPENAI_BASE_URL="$INPUT_BASE_URL"; fi
fi
if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))'; then
  refuse "Python 3.10 or later is needed; add actions/setup-python, or name it in the input python"
fi

# The log quotes the server, whose words the runner must not take for workflow commands.
pause="llm-handshake-$RANDOM$RANDOM$RANDOM$RANDOM"
echo "::stop-commands::$pause"
code=0
"$python" "$zipapp" check "${options[@]}" 2>&1 || code=$?
echo "::$pause::"

if [[ -s $summary && -n $report ]]; then echo "report=$report" >>"$GITHUB_OUTPUT"; fi
finish "$code"
