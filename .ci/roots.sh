# shellcheck shell=bash
# Other Debian systems in folders, for the scripts in .ci/platform. They source this from the repository's root.
roots=$PWD/build-platforms/roots

# Prints the address of the Debian archive that this system installs from.
debian_mirror() {
    # shellcheck disable=SC2016
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

# make_root NAME SUITE [PACKAGE...] makes a minimal system with those packages, unless it is there.
make_root() {
    local root=$roots/$1 base=$roots/$2
    if [[ ! -d $base ]]; then
        cmake/install-packages.sh debootstrap
        apt-get update -qq
        rm -rf "$base.partial"
        unshare -m debootstrap --variant=minbase "$2" "$base.partial" "$(debian_mirror)" >/dev/null
        mv "$base.partial" "$base"
    fi
    if [[ ! -d $root ]]; then
        copy_root "$2" "$1.partial"
        mv "$root.partial" "$root"
    fi
    in_root "$1" cmake/install-packages.sh "${@:3}"
}

# in_root NAME COMMAND... runs a command there, in a clean environment and in /stipple, which shows the working
# tree. The root has a build/ of its own. The mounts end with the command.
in_root() {
    mkdir -p build "$roots/$1"/{stipple,shared,build}
    # shellcheck disable=SC2016
    unshare -m bash -ec '
        mount --bind "$0" "$0"
        mount -t proc proc "$0/proc"
        mount --rbind /dev "$0/dev"
        mount --rbind /sys "$0/sys"
        mount --bind . "$0/stipple"
        mount --bind "$0/build" "$0/stipple/build"
        [[ ! -d ../shared ]] || mount --bind -o ro ../shared/ "$0/shared"
        exec chroot "$0" env -i -C /stipple HOME=/root LANG=C.UTF-8 PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$@"
    ' "$roots/$1" "${@:2}"
}

# unpack_packages FOLDER SUITE ARCHITECTURE PACKAGE... unpacks them and all that they need, unless the folder is there.
# Nothing is installed, so nothing has to run.
unpack_packages() {
    [[ ! -d $1 ]] || return 0
    local state=$1.apt keyring=/usr/share/keyrings/debian-archive-keyring.gpg package target link
    # This system may be too old to know the keys of a later one.
    if [[ $2 != "$(. /etc/os-release && echo "$VERSION_CODENAME")" ]]; then
        make_root trixie trixie
        keyring=$roots/trixie$keyring
    fi
    mkdir -p "$state"/{lists,archives}/partial "$1.partial"
    touch "$state/status"
    apt-get update -qq
    echo "deb [signed-by=$keyring] $(debian_mirror) $2 main" >"$state/sources.list"
    local apt=(apt-get -qq -o "APT::Architecture=$3" -o "APT::Architectures=$3" -o "APT::Sandbox::User=$(id -un)"
        -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$state/lists"
        -o "Dir::State::status=$state/status" -o "Dir::Cache=$state")
    "${apt[@]}" update
    "${apt[@]}" install -y --download-only --no-install-recommends "${@:4}"
    for package in "$state"/archives/*.deb; do
        dpkg-deb -x "$package" "$1.partial"
    done
    # A link to an absolute path would lead out of the folder.
    find "$1.partial" -type l -lname '/*' -printf '%l\0%p\0' |
        while IFS= read -rd '' target && IFS= read -rd '' link; do
            ln -sfnr "$1.partial$target" "$link"
        done
    rm -r "$state"
    mv "$1.partial" "$1"
}

# copy_root FROM NAME makes a root anew, so that what a check installs there does not last.
copy_root() {
    rm -rf --one-file-system "${roots:?}/$2"
    cp -a "$roots/$1" "$roots/$2"
}
