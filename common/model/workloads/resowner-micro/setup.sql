CREATE FUNCTION resowner_ns(keep int, snaps int, last_in_first bool) RETURNS float8
    AS 'resowner_micro' LANGUAGE C STRICT;
