# Loaded by bash and zsh after the user's own start-up files, which may have undone the
# session's environment.
export PAGER=cat GIT_PAGER=cat MANPAGER=cat PSQL_PAGER=cat
export HISTFILE=/dev/null
