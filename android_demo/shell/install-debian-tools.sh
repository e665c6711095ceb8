#!/bin/sh
# Install what `cippus export --format apk` needs on Debian 12. Run it as root.
# Debian 12 has no android.jar and no dexer, so those two are unpacked from Debian 11's packages.
set -eu
target=/usr/local/lib/cippus-android
apt-get install -y --no-install-recommends \
    aapt android-framework-res apksigner default-jdk-headless zipalign
[ -d "$target/usr" ] && exit

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial
# shellcheck disable=SC2016
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror bullseye main" >sources
set -- -qq -o Dir::Etc::SourceList="$work/sources" -o Dir::Etc::SourceParts=- \
    -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work" -o APT::Sandbox::User=root
apt-get "$@" update
apt-get "$@" download dalvik-exchange libandroid-23-java
for package in *.deb; do dpkg -x "$package" unpacked; done
mkdir -p "$target"
mv unpacked/usr "$target"
