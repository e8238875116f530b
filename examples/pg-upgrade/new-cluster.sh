initdb --no-sync --locale=C --encoding=UTF8 --username="$PGUSER" --pgdata=new
