#!/bin/sh
# Runs MCP's official conformance kit against the bot's client. It needs Linux, and Node 22 or later for the kit:
#
#   KIT_NODE=/path/to/node22 scripts/mcp-conformance.sh [--scenario NAME ...]
#
# Arguments go to the kit in place of the full runs. KIT names its version, and KIT_FOLDER keeps it between runs.
set -eu
cd "$(dirname "$0")/.."
RELEASE=0.1.16
PREVIEW=0.2.0-alpha.12
folder=${KIT_FOLDER:-$(mktemp -d)}
[ -n "${KIT_FOLDER:-}" ] || trap 'rm -rf "$folder"' EXIT
[ "$(id -u)" = 0 ] && namespace=-n || namespace=-rn
status=0

run() {
  version=$1
  shift
  kit=$folder/$version/node_modules/@modelcontextprotocol/conformance/dist/index.js
  [ -f "$kit" ] || npm install --prefix "$folder/$version" --silent --ignore-scripts "@modelcontextprotocol/conformance@$version"
  echo "Kit $version: $*"
  # The kit's servers listen on all addresses, so it runs where there is only loopback. It starts all clients at once,
  # and measures some delays, so flock has them take turns.
  unshare $namespace sh -c 'ip link set lo up && exec "$@"' -- "${KIT_NODE:-node}" "$kit" client \
    --command "flock $folder/turn node --import=tsx scripts/mcp-conformance-client.js" --timeout 900000 "$@" || status=1
}

if [ $# -gt 0 ]; then
  run "${KIT:-$PREVIEW}" "$@"
else
  run $PREVIEW --requirements 2025-11-25
  run $PREVIEW --requirements 2026-07-28
  run $PREVIEW --suite backcompat
  run $RELEASE --suite all
fi
exit $status
