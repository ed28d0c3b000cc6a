"""`replhold.db` beside the native clients, the bare drivers and DBHub."""
