CREATE FUNCTION context_ns(allocations int, bytes int) RETURNS float8
    AS 'context_micro' LANGUAGE C STRICT;
