"""Models: providers' APIs and scripts, with their prices and budgets."""

from sandbox.models.budget import RunBudget
from sandbox.models.compatibility import agree_protocol, problems
from sandbox.models.errors import ModelError
from sandbox.models.model import Model, load_model

__all__ = ["Model", "ModelError", "RunBudget", "agree_protocol", "load_model", "problems"]
