"""The parsers and error messages behind ``tracer.documents``."""
