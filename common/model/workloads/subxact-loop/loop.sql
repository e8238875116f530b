SELECT subxact_loop(:iterations);
