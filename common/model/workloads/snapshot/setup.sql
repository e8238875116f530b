CREATE UNLOGGED TABLE scanned (i int);
CREATE UNLOGGED TABLE written (i int);

CREATE FUNCTION write_in_subxacts(subxacts int) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 1..subxacts LOOP
        BEGIN
            INSERT INTO written VALUES (i);
        EXCEPTION WHEN division_by_zero THEN
            NULL;
        END;
    END LOOP;
END $$;
