#!/usr/bin/env bash
# Gathers the parts of the Docker engine and of the base images.
set -euo pipefail
. "$(dirname "$0")/env.sh"
mkdir -p "$state"
cd "$state"

# once PART runs the function of that name unless it has finished before as it now reads.
once() {
	[[ -e $1.done && $(<"$1.done") == "$(declare -f "$1")" ]] && return
	echo "fetching $1" >&2
	rm -rf "$1" "$1.done" images.done
	"$1"
	declare -f "$1" >"$1.done"
}

# Unpacked, not installed: the sandbox lays this tree over its own /usr.
engine() {
	mkdir -p engine/{debs,usr/lib,etc,opt}
	ln -s usr/lib engine/lib
	apt-get update -qq
	(cd engine/debs && apt-get download -qq -o APT::Sandbox::User=root docker.io containerd runc tini mmdebstrap \
		iptables libip4tc2 libip6tc2 libxtables12 libnetfilter-conntrack3 libnfnetlink0 libdevmapper1.02.1)
	for deb in engine/debs/*; do dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C engine; done
	rm -r engine/debs
}

debian() { engine/usr/bin/mmdebstrap --quiet --mode=root --skip=chroot/mount "${@:2}" bookworm "$1"; }

node() {
	debian node --variant=apt --include=systemd,dbus,kmod,mount,procps,ca-certificates,curl,jq \
		--include=conntrack,iptables,iproute2,ethtool,containerd,runc,containernetworking-plugins
}

python() {
	debian python --variant=essential --include=libstdc++6,ca-certificates
	# The version of images/python.Dockerfile. Its own root keeps it clear of the download of the binaries.
	micromamba create -y -q -r "$state/python-packages" -p "$state/python/opt/python" --relocate-prefix /opt/python \
		--always-copy -c conda-forge python=3.15
	ln -s /opt/python/bin/python3 python/usr/local/bin/
	python3 -m pip install -q --no-compile --root-user-action=ignore --only-binary=:all: --python-version 3.15 \
		--target python/opt/python/lib/python3.15/site-packages -r "$here/../../images/requirements.txt"
	chroot python /opt/python/bin/python3 -m compileall -qq -x '/tests?/' /opt/python/lib/python3.15
	rm -rf python-packages python/{usr,opt/python}/share/{doc,locale,man} python/var/{cache,lib}/apt
}

binaries() {
	micromamba create -y -q -p "$state/binaries" -c conda-forge kubernetes-{server,node,client}="$kubernetes"
	gcc -std=gnu23 -Os -static -s -o binaries/bin/pause "$here/pause.c"
	# Not one from PATH, which may be too old or need libraries.
	PATH=$(dirname "$(command -v go)"):/usr/bin:/bin "$here/../tools.sh" etcd
}

once engine
pids=()
for part in node python binaries; do
	once $part &
	pids+=($!)
done
for pid in "${pids[@]}"; do wait "$pid"; done
