#!/usr/bin/env bash
# Installs whichever of the programs that the tests start is missing, with apt or Homebrew.
set -euo pipefail

has() { command -v "$1" >/dev/null; }
has_postgres() {
  has initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null ||
    compgen -G '/opt/homebrew/opt/postgresql*/bin/initdb' >/dev/null ||
    compgen -G '/usr/local/opt/postgresql*/bin/initdb' >/dev/null
}

apt_packages=()
brew_packages=()
missing() {
  apt_packages+=("$1")
  brew_packages+=("$2")
}
has redis-server || missing redis-server redis
has_postgres || missing postgresql postgresql@17
[ -n "${CHROMIUM:-}" ] || has chromium || has chromium-browser || missing chromium homebrew/cask/chromium
has openssl || missing openssl openssl
has python3 || missing python3 python
has git || missing git git
has ps || missing procps procps
[ ${#apt_packages[@]} -gt 0 ] || exit 0

if has apt-get; then
  echo "The tests need ${apt_packages[*]}. Installing with apt-get."
  as_root=(env DEBIAN_FRONTEND=noninteractive)
  [ "$(id -u)" -eq 0 ] || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${apt_packages[@]}"
elif has brew; then
  echo "The tests need ${brew_packages[*]}. Installing with Homebrew."
  brew install "${brew_packages[@]}"
else
  echo "The tests need ${apt_packages[*]}, and there is neither apt-get nor brew. Install them, then run this again." >&2
  exit 1
fi
