# shellcheck shell=bash disable=SC2154
# Real MCP hosts, an ssh server, and the tool that builds the wheel.
need bwrap:bubblewrap npm:npm ssh:openssh-client sshd:openssh-server

hosts=(@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0)
if [ "$(cat "$envs/hosts/installed" 2>/dev/null)" != "${hosts[*]}" ]; then
  if [ "$(node -p 'parseInt(process.versions.node)')" -lt 20 ]; then
    echo "Gemini CLI needs Node.js 20 or later, and this is $(node --version)." >&2
    exit 1
  fi
  mkdir -p "$envs/hosts"
  (
    cd -P "$envs/hosts"
    # No host's code may run with a network or the real home folder, install scripts included.
    npm install --prefix . --ignore-scripts --no-audit --no-fund --loglevel=error "${hosts[@]}"
    # This one puts Claude Code's native binary in place.
    env -i PATH="$PATH" HOME="$PWD" bwrap --dev-bind / / --unshare-net \
      node node_modules/@anthropic-ai/claude-code/install.cjs
    echo "${hosts[*]}" >installed
  )
fi

[ -x "$envs/uv/bin/maturin" ] || "$uv" pip install -q --python "$envs/uv/bin/python" 'maturin>=1.9,<2'
