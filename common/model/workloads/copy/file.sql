-- The server reads relative paths from its data directory, but writes only to absolute ones.
SELECT current_setting('data_directory') || '/rows.txt' AS file \gset
COPY (SELECT generate_series(1, :rows)) TO :'file';
