CREATE TABLE item (id int);
SELECT current_setting('data_directory') || '/rows.txt' AS file \gset
COPY (SELECT generate_series(1, :rows)) TO :'file';
