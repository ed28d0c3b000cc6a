# shellcheck shell=bash disable=SC2154
# The released build, whose sessions and files tests/test_upgrade.py takes over.
released_commit=a168755ca567a5e26fbcee259b7bde20ed9a9304
released=$envs/released

if [ "$(cat "$released/commit" 2>/dev/null)" != "$released_commit" ]; then
  if ! git cat-file -e "$released_commit^{commit}" 2>/dev/null; then
    echo "The tests build the released replhold from commit $released_commit, which is not here." >&2
    echo "In a shallow clone, run \`git fetch --unshallow\`. In a source archive, use a clone." >&2
    exit 1
  fi
  rm -rf "$released"
  mkdir -p "$released/source"
  git archive "$released_commit" | tar -x -C "$released/source"
  # In our own target folder it would overwrite the binary under test. Its dependencies are
  # therefore compiled again, but unoptimised, which is quicker.
  cargo build --quiet --locked --manifest-path "$released/source/Cargo.toml" \
    --target-dir "$released/build" --config profile.dev.debug=false \
    --config 'profile.dev.package."*".opt-level=0'
  mv "$released/build/debug/replhold" "$released/replhold"
  rm -rf "$released/source" "$released/build"
  echo "$released_commit" >"$released/commit"
fi
