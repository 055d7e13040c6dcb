#!/usr/bin/env bash
# Unpacks Debian's nginx into a folder, for the tests. Installing it would start a server on every interface.
set -euo pipefail
folder=$1
[[ -x $folder/usr/sbin/nginx ]] && exit 0

mkdir -p "$folder/usr/sbin"
if installed=$(PATH=$PATH:/usr/sbin command -v nginx); then
    ln -sf "$installed" "$folder/usr/sbin/nginx"
elif command -v apt-get >/dev/null; then
    # With package lists of its own, which needs no privileges.
    cd "$folder"
    mkdir -p lists/partial
    apt=(apt-get -qq -o "Dir::State::Lists=$PWD/lists" -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache=
        -o "APT::Sandbox::User=$(id -un)")
    "${apt[@]}" update >&2
    "${apt[@]}" download nginx >&2
    dpkg-deb -x nginx_*.deb .
    rm -r lists nginx_*.deb
fi
