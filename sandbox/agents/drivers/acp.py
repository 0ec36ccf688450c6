"""The Agent Client Protocol, through its Python SDK."""

import asyncio
from collections.abc import Iterator
from typing import Any, cast

import acp
from acp import schema
from pydantic import ValidationError

from sandbox.agents.dialect import NativeCall
from sandbox.agents.driver import Approver, ConversationBroken, Driver, JsonChannel


class _Transport:
    """The channel as the SDK wants it."""

    def __init__(self, channel: JsonChannel) -> None:
        self._channel = channel

    async def send(self, message: dict[str, Any]) -> None:
        self._channel.send(message)

    async def receive(self) -> dict[str, Any] | None:
        return await asyncio.to_thread(self._channel.receive)

    async def close(self) -> None:
        pass


class _Client:
    """What the agent may call. It offers no files and no terminal, so all that the agent does is in the sandbox."""

    def __init__(self, approve: Approver) -> None:
        self.reply = ""
        self._approve = approve
        self._inputs: dict[str, Any] = {}

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        if isinstance(update, schema.AgentMessageChunk) and isinstance(update.content, schema.TextContentBlock):
            self.reply += update.content.text
        elif isinstance(update, schema.ToolCallStart | schema.ToolCallProgress):
            if update.tool_call_id not in self._inputs:
                self.reply = ""  # as with the other agents, the reply is what follows the last call
            self._inputs[update.tool_call_id] = update.raw_input or self._inputs.get(update.tool_call_id)

    async def request_permission(
        self, session_id: str, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        arguments = tool_call.raw_input or self._inputs.get(tool_call.tool_call_id)
        is_allowed = self._approve(NativeCall(tool_call.title or "", arguments, tool_call.tool_call_id))
        offered = {option.kind: option.option_id for option in options}
        for kind in ("allow_once", "allow_always") if is_allowed else ("reject_once", "reject_always"):
            if kind in offered:
                outcome = schema.AllowedOutcome(outcome="selected", option_id=offered[kind])
                return schema.RequestPermissionResponse(outcome=outcome)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))


class AcpDriver(Driver):
    """Drives any ACP agent, in one session. It is made with ``session``, and ``skill`` follows the first message."""

    def __init__(self, channel: JsonChannel, approve: Approver, session: dict[str, Any], skill: str) -> None:
        super().__init__(channel, approve)
        self._session = schema.NewSessionRequest.model_validate(session)
        self._skill = skill
        self._client = _Client(approve)
        self._loop = asyncio.Runner()
        self._connection: acp.core.ClientSideConnection | None = None
        self._session_id = ""

    def exchange(self, text: str) -> Iterator[str]:
        try:
            yield self._loop.run(self._exchange(text))
        except acp.RequestError as error:
            raise ConversationBroken(f"{error}: {error.data}" if error.data else str(error)) from None
        except ValidationError as error:
            raise ConversationBroken(f"the agent's {error.title} is not valid ACP") from None
        except ConnectionError:
            raise ConversationBroken from None

    def close(self) -> list[str]:
        self._channel.hang_up()
        with self._loop:
            if self._connection:
                self._loop.run(self._connection.close())
        return []

    async def _exchange(self, text: str) -> str:
        if self._connection is None:
            self._connection = acp.connect_to_agent(cast(acp.Client, self._client), _Transport(self._channel))
            await self._connection.initialize(protocol_version=acp.PROTOCOL_VERSION)
            made = await self._connection.new_session(cwd=self._session.cwd, mcp_servers=self._session.mcp_servers)
            self._session_id = made.session_id
            text += self._skill
        self._client.reply = ""
        ended = await self._connection.prompt(
            session_id=self._session_id, prompt=[schema.TextContentBlock(type="text", text=text)]
        )
        # Some agents cancel their turn when a call is denied.
        if ended.stop_reason not in ("end_turn", "refusal", "cancelled"):
            raise ConversationBroken(f"the agent stopped with {ended.stop_reason}")
        return self._client.reply
