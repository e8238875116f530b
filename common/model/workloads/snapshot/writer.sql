BEGIN;
INSERT INTO written VALUES (0);
\if :subxacts > 0
SELECT write_in_subxacts(:subxacts);
\endif
