"""The parts that models are made of. States are packed: (tokens, dim), without padding."""
