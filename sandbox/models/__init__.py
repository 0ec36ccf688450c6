"""Models: providers' APIs and scripts, with their prices and budgets."""

from sandbox.models.budget import RunBudget
from sandbox.models.checks import agree_protocol, problems
from sandbox.models.completion import Completion, complete
from sandbox.models.errors import ModelError
from sandbox.models.model import Model, load_model

__all__ = ["Completion", "Model", "ModelError", "RunBudget", "agree_protocol", "complete", "load_model", "problems"]
