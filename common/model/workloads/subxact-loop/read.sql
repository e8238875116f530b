CREATE FUNCTION subxact_loop(iterations int) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
    done int := 0;
BEGIN
    FOR i IN 1..iterations LOOP
        BEGIN
            done := done + 1;
        EXCEPTION WHEN division_by_zero THEN
            NULL;
        END;
    END LOOP;
    RETURN done;
END $$;
