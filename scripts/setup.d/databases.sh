# Database servers and clients, and debuggers, beyond those that every test uses.
need lldb:lldb mariadb:mariadb-client mariadbd:mariadb-server redis-cli:redis-tools \
  redis-server:redis-server
make_env duckdb-cli 3.13
from_conda conda-mysql mysql
# Debian's sqlite3 is old, and later ones word their errors differently.
[ -x "$envs/conda-sqlite/bin/sqlite3" ] || from_conda conda-sqlite sqlite=3.53
