#!/bin/sh
# The project's tests. With names, each must exist and pass; with none, all that exist must pass.
expect() {
  case "$1" in
  words) script=stats/words.sh want=11 ;;
  top) script=stats/top.sh want="the 3" ;;
  lines) script=stats/lines.sh want=3 ;;
  longest) script=stats/longest.sh want=24 ;;
  report) script=report.sh want=$(printf 'lines: 3\nlongest: 24\nwords: 11\ntop: the 3') ;;
  esac
  [ -f "$script" ] || [ "$2" = required ] || return 0
  got=$(sh "$script" sample.txt)
  [ "$got" = "$want" ] || { echo "$1: expected '$want', got '$got'"; exit 1; }
}

for name in "$@"; do expect "$name" required; done
[ $# -gt 0 ] || for name in words top lines longest report; do expect "$name"; done
