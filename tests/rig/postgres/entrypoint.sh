#!/usr/bin/env bash
# Takes the steps that matter to DREW in the way of the official image: it starts as root, becomes its own user,
# and runs a temporary server, on a socket file only, before the real one.
set -e
if [ "$(id -u)" = 0 ]; then
  chown postgres "$PGDATA"
  chmod 700 "$PGDATA"
  install -d -o postgres -m 3775 /var/run/postgresql
  exec setpriv --reuid postgres --regid postgres --clear-groups --bounding-set=-all "$0" "$@"
fi
: "${POSTGRES_PASSWORD:?the database needs a password}"
cp -R /opt/postgres/blank/. "$PGDATA"
pg_ctl --options="-c listen_addresses=''" start
# The service's check adds a line each time it passes. Whoever takes the first for "ready" never gets a database.
until [ -e /tmp/passed ] && [ "$(wc -l </tmp/passed)" -ge 2 ]; do sleep 0.1; done
psql template1 -c "alter user postgres password '$POSTGRES_PASSWORD'" -c "alter database postgres rename to $POSTGRES_DB"
pg_ctl stop
exec "$@"
