SELECT context_ns(:allocations, :bytes) AS ns;
