"""The base of every model that users write by hand."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict

# JavaScript's white space, which omk trims by. Python's differs at both ends.
WHITE_SPACE = "\t\n\v\f\r \u00a0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200B)))


def _not_blank(text: str) -> str:
    if not text.strip(WHITE_SPACE):
        raise ValueError("must not be blank")
    return text


Text = Annotated[str, AfterValidator(_not_blank)]


class StrictModel(BaseModel):
    """The base of hand-written models: unknown keys are errors, and nothing is coerced."""

    model_config = ConfigDict(
        extra="forbid", strict=True, frozen=True, allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )
