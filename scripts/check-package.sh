#!/usr/bin/env bash
# Installs Threadhand outside the checkout, from `npm pack`'s tarball and from a git URL of the last commit.
# In each, `start` must serve the web chat and `checkup` must pass. Usage: check-package.sh [tarball] [git]
set -euo pipefail

checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
bot=
trap '[ -z "$bot" ] || kill "$bot" 2>/dev/null || true; rm -rf "$scratch"' EXIT

fail() {
  echo "FAIL: $1" >&2
  exit 1
}

# No token or key of whoever runs this may reach the bot.
bare=(env -i "PATH=$PATH" "HOME=$scratch" PORT=0)

check_start() {
  "${bare[@]}" node_modules/.bin/threadhand start >start.out 2>start.err &
  bot=$!
  local link=
  for _ in $(seq 300); do
    link=$(grep -Eom1 'http://[^[:space:]]*token=[[:alnum:]_-]+' start.out) && break
    kill -0 "$bot" 2>/dev/null || break
    sleep 0.1
  done
  [ -n "$link" ] || fail "start printed no link: $(cat start.out start.err)"
  node "$checkout/scripts/check-web-chat.js" "$link"
  kill "$bot"
  wait "$bot" || fail "start did not stop cleanly: $(cat start.err)"
  bot=
}

check() {
  local kind=$1 source
  case $kind in
    tarball) source=$scratch/$(cd "$checkout" && npm pack --silent --pack-destination "$scratch" | tail -n 1) ;;
    git) source=git+file://$checkout ;;
    *) fail "unknown source \"$kind\"; use tarball or git" ;;
  esac
  mkdir "$scratch/$kind"
  cd "$scratch/$kind"
  echo '{ "private": true }' >package.json
  npm install --no-audit --no-fund --loglevel=error "$source"
  for file in config/prompts/system.md config/slack-manifest.yaml config/threadhand.schema.json; do
    [ -s "node_modules/threadhand/$file" ] || fail "the $kind install lacks $file"
  done
  check_start
  echo "ok: $kind: start serves the web chat"
  "${bare[@]}" node_modules/.bin/threadhand checkup || fail "checkup failed in the $kind install"
  echo "ok: $kind: checkup passes"
}

[ $# -gt 0 ] || set -- tarball git
for kind in "$@"; do check "$kind"; done
