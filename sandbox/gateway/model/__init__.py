"""The agent's only way to its model. Tool calls are traced, and mocked, as they pass."""

from sandbox.gateway.model.gateway import ModelGateway, ModelSummary

__all__ = ["ModelGateway", "ModelSummary"]
