#!/usr/bin/env bash
# Makes sure that a Python environment has the packages of a requirements file.
# Usage: venv.sh DIR REQUIREMENTS
set -euo pipefail
dir=$1 requirements=$2
installed=$dir/installed-$(basename "$requirements")
# An environment belongs to the Python that made it.
version=$(python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])')
[[ ! -e $dir/pyvenv.cfg || -d $dir/lib/python$version ]] || rm -r "$dir"
cmp -s "$requirements" "$installed" && exit

echo "installing $requirements into $dir" >&2
if [[ ! -x $dir/bin/uv ]]; then
	# Debian ships venv's pip apart from Python.
	python3 -c 'import ensurepip' 2>/dev/null || "$(dirname "$0")/packages.sh" <(echo python3-venv)
	python3 -m venv "$dir"
	"$dir/bin/pip" install -q uv
fi
"$dir/bin/uv" pip install -q --compile-bytecode --python "$dir/bin/python" -r "$requirements"
cp "$requirements" "$installed"
