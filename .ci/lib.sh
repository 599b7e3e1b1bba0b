# Helpers for .ci/run and the scripts in .ci/setup, which it sources.
shopt -s nullglob

# Programs that are not Debian packages are kept here between runs.
export ONCEWARD_TOOLS="${ONCEWARD_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/onceward/tools}"
mkdir -p "$ONCEWARD_TOOLS"

step() { printf '\n== %s (at %d s)\n' "$1" "$SECONDS"; }

apt_install() {
  dpkg -s "$@" >/dev/null 2>&1 && return
  apt-get -o DPkg::Lock::Timeout=300 update -qq
  DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 install -y -qq --no-install-recommends "$@" >/dev/null
}
