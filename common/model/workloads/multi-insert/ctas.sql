CREATE TABLE created AS SELECT * FROM source;
