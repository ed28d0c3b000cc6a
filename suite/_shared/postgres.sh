# shellcheck shell=bash
# A throwaway PostgreSQL server on a private socket. It lives in /tmp, since a socket's path must
# be short, and since under root it runs as a user who cannot enter the task's folder.
#
# Usage: postgres.sh start SERVICE, or postgres.sh stop. Starting writes service.conf, and notes the
# server's folder in .postgres-home.
set -eu
export LC_ALL=C
for bin in /usr/lib/postgresql/*/bin /usr/pgsql-*/bin; do PATH=$bin:$PATH; done

run() (
  cd "$home"
  if [ "$(id -u)" = 0 ]; then
    setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups "$@"
  else
    "$@"
  fi
)

if [ "$1" = start ]; then
  home=$(mktemp -d /tmp/replhold-pg.XXXXXX)
  echo "$home" > .postgres-home
  touch .psqlrc  # for PSQLRC, so that the user's own is not read
  printf '[%s]\nhost=%s\nhostaddr=\nport=5432\nuser=postgres\ndbname=postgres\n' "$2" "$home" \
    > service.conf
  [ "$(id -u)" != 0 ] || chown nobody "$home"
  run initdb -D data -U postgres -A trust -E UTF8 --no-sync --no-locale
  run pg_ctl -D data -w -l log -o "-k $home -p 5432 -c listen_addresses= -c fsync=off" start
elif [ -f .postgres-home ]; then
  home=$(cat .postgres-home)
  [[ $home =~ ^/tmp/replhold-pg\.[[:alnum:]]+$ ]] || exit 1
  [ ! -f "$home/data/postmaster.pid" ] || run pg_ctl -D data -m immediate stop
  rm -rf "$home"
fi
