sysbench oltp_read_only --table-size="$rows" --db-driver=pgsql --pgsql-host="$PGHOST" \
    --pgsql-port="$PGPORT" --pgsql-user="$PGUSER" --pgsql-db="$PGDATABASE" "$@"
