#!/bin/sh
# Builds the Terraform provider into the folder $1, laid out as Terraform and OpenTofu search ~/.terraform.d/plugins.
# GOOS and GOARCH choose the platform, and VERSION overrides what git says.
set -eu
mkdir -p "$1"
plugins=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."

# Terraform passes over a version with a suffix unless it is asked for by name. So a build between releases is 0.0.COMMITS.
version=${VERSION:-$(git describe --tags --exact-match --match 'v[0-9]*' 2>/dev/null || echo "v0.0.$(git rev-list --count HEAD 2>/dev/null || echo 1)")}
folder=muster-boot/muster/${version#v}/$(go env GOOS)_$(go env GOARCH)
program=$folder/terraform-provider-muster_$version

CGO_ENABLED=0 go build -trimpath -buildvcs=false -ldflags "-s -w -X github.com/muster-boot/muster/internal/version.stamped=$version" \
	-o "$plugins/registry.terraform.io/$program" ./cmd/terraform-provider-muster
# OpenTofu looks under its own registry's name.
mkdir -p "$plugins/registry.opentofu.org/$folder"
ln -f "$plugins/registry.terraform.io/$program" "$plugins/registry.opentofu.org/$program"
echo "muster-boot/muster ${version#v} is in $plugins"
