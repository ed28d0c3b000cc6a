#!/bin/sh
# Becomes the bundle's binary for this machine. A manifest can choose by system, but not by processor.
set -eu

machine=$(uname -sm)
case $machine in
  "Linux x86_64") target=x86_64-unknown-linux-gnu ;;
  "Linux aarch64") target=aarch64-unknown-linux-gnu ;;
  "Darwin x86_64") target=x86_64-apple-darwin ;;
  "Darwin arm64") target=aarch64-apple-darwin ;;
  *) target=unknown ;;
esac

binary=$(dirname "$0")/bin/$target/replhold
if [ ! -f "$binary" ]; then
  echo "replhold: this bundle has no binary for $machine. Build replhold from source." >&2
  exit 1
fi
# Some hosts unpack a bundle without its files' modes. That is also why /bin/sh starts this script.
[ -x "$binary" ] || chmod u+x "$binary"
exec "$binary" "$@"
