#!/usr/bin/env bash
# Runs a command beside a temporary PostgreSQL on loopback, which IGMC_TEST_POSTGRES names.
set -euo pipefail
bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1)
[ -x "$bin/initdb" ] || bin=$(dirname "$(command -v initdb)")
home=$(mktemp -d -p /tmp)  # the user postgres may have no way into TMPDIR
password=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
echo "$password" > "$home/password"

owner=()
if [ "$(id -u)" = 0 ]; then  # PostgreSQL refuses to run as root
  owner=(setpriv --reuid postgres --regid postgres --clear-groups)
  chown -R postgres "$home"
fi
pg() { (cd "$home" && "${owner[@]}" "$bin/$1" --pgdata data "${@:2}" > /dev/null); }

trap 'pg pg_ctl stop --mode immediate || true; rm -rf "$home"' EXIT
pg initdb --username igmc --pwfile password --auth scram-sha-256 -E UTF8 --no-locale --no-sync
pg pg_ctl start --log log --options "-h 127.0.0.1 -p $port -k ''"
IGMC_TEST_POSTGRES="postgresql://igmc:$password@127.0.0.1:$port/postgres" "$@"
