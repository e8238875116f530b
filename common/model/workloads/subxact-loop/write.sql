-- Each write gives its subtransaction an id; past 64 they overflow the backend's cache of them.
CREATE FUNCTION subxact_loop(iterations int) RETURNS int LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 1..iterations LOOP
        BEGIN
            INSERT INTO written VALUES (i);
        EXCEPTION WHEN division_by_zero THEN
            NULL;
        END;
    END LOOP;
    RETURN iterations;
END $$;
