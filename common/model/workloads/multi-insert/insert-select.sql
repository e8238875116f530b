INSERT INTO target SELECT * FROM source;
