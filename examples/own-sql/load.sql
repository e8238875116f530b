BEGIN;
TRUNCATE item;
COPY item FROM 'rows.txt' :options;
COMMIT;
VACUUM (FREEZE) item;
