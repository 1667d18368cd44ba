#!/usr/bin/env bash
# Lints all Go and Python code, and type-checks the Python source. Usage: lint.sh VENV
set -euo pipefail
cd "$(dirname "$0")/.."
venv=$1
version=2.16.0

# Built here, since it refuses code for a newer Go than the one that built it.
bin=$HEADRACE_CACHE/bin
"$bin/golangci-lint" version --short 2>/dev/null | grep -qF "$version" ||
	CGO_ENABLED=0 GOBIN=$bin go install -ldflags='-s -w' "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
"$bin/golangci-lint" run

"$venv/bin/ruff" check .
"$venv/bin/ruff" format --check .
"$venv/bin/mypy"
