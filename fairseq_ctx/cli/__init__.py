"""`fairseq-ctx`: one module per subcommand, each with `configure(parser)` and `run(args)`."""
