# shellcheck shell=bash disable=SC2154
# The tool that packs and validates an .mcpb bundle, and the MCP registry's schema. The release
# workflow runs this part alone, so it uses none of the functions in scripts/setup.
bundler=@anthropic-ai/mcpb@2.1.2
# The registry publishes its schema in no package. This linter carries a copy, and is never run.
schema_carrier=skillsaw==0.22.0

if [ "$(cat "$envs/packaging/installed" 2>/dev/null)" != "$bundler $schema_carrier" ]; then
  mkdir -p "$envs/packaging"
  (
    cd -P "$envs/packaging"
    npm install --prefix . --ignore-scripts --no-audit --no-fund --loglevel=error "$bundler"
    "$uv" pip install -q --no-deps --only-binary :all: --target carrier "$schema_carrier"
    cp carrier/skillsaw/schemas/mcp_registry/v2025_12_11/server.schema.json .
    rm -r carrier
    echo "$bundler $schema_carrier" >installed
  )
fi
