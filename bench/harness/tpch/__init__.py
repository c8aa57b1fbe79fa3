"""TPC-H: its tables, its queries and their answers, and a stream of orders into it."""
