"""Rules over numbers, dates and codes as machine code: a quicker way to DuckDB's own answers, never to others."""
