"""The arithmetic that training runs in, chosen by what the processor has."""
