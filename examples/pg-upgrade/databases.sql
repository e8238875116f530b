SELECT format('CREATE DATABASE tenant_%s', n) FROM generate_series(1, :databases) n \gexec
