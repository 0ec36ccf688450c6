"""JSON Schemas."""

from typing import Any


def check_schema(schema: dict[str, Any]) -> None:
    import jsonschema

    try:
        jsonschema.validators.validator_for(schema, jsonschema.Draft7Validator).check_schema(schema)
    except jsonschema.SchemaError as error:
        raise ValueError(f"`schema` is not a valid JSON Schema: {error.message}") from None
