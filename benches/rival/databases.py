"""The rival's scripts for suite/databases. None needs tmux."""

from __future__ import annotations

from scripts.reading import lone_number

from scripts import databases

from .tool import Shell


@databases.unknown_schema.rival
def _(shell: Shell, address: str) -> str:
    shell.run("sqlite3 store.db .schema")
    return lone_number(shell.run(f'sqlite3 store.db "{databases.dollars_kept(address)}"'))


@databases.merge_duplicates.rival
def _(shell: Shell) -> None:
    shell.run("sqlite3 crm.db .schema")
    shell.run(f"sqlite3 -bail crm.db '{databases.MIGRATION}'")


@databases.lock_holder.rival
def _(shell: Shell) -> str:
    psql = "psql -At service=shop -c"
    pid, name = databases.root_blocker(shell.run(f'{psql} "{databases.BLOCKERS}"'))
    shell.run(f"{psql} 'select pg_terminate_backend({pid})'")
    return name


@databases.leaked_password.rival
def _(shell: Shell, old: str, new: str) -> str:
    """Where there is no terminal, psql reads passwords from its standard input."""
    psql = "psql -At service=reports -c"
    shell.run(rf"yes {new}|PGPASSWORD={old} {psql} '\password' -c '\d exports'")
    return lone_number(shell.run(f'PGPASSWORD={new} {psql} "{databases.OUTSIDE}"'))


databases.guarded_update.rival(databases.try_each_fix)
databases.partial_import.rival(databases.import_with_savepoints)
databases.dead_jobs.rival(databases.list_and_move)
