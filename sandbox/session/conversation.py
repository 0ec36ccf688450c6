"""Plays the user to a live agent: the prompt, then the follow-ups, then the simulated user."""

from collections.abc import Iterator

from sandbox.agents.base import Answer
from sandbox.agents.driver import ConversationBroken, Driver
from sandbox.case import CaseSpec
from sandbox.gateway.wire import EvidenceSink
from sandbox.models.errors import ModelError, NoAccess, SafetyStop
from sandbox.session.client import RequestFailed
from sandbox.session.steps import StepRunner
from tracer.events import AgentReply, UserMessage
from tracer.manifest import CaseError
from witnessbox.core.text import storable


class LiveConversation:
    """One case's conversation. Each message is recorded before the agent can act on it."""

    def __init__(self, case: CaseSpec, evidence: EvidenceSink, steps: StepRunner) -> None:
        self._case = case
        self._evidence = evidence
        self._steps = steps
        self._said: list[UserMessage | AgentReply] = []
        self.user_cost_usd: float | None = 0.0

    def hold(self, driver: Driver) -> Answer:
        """The last reply. An answer with neither text nor error means that the agent ended before it replied."""
        failure = None
        try:
            try:
                self._exchange_messages(driver)
            finally:
                for text in driver.close():
                    self._record(AgentReply(text=text))
        except ConversationBroken as broken:
            failure = Answer(None, str(broken) or None)
        except RequestFailed as error:
            self._evidence.abort(CaseError(kind="setup", message=str(error)))
            failure = Answer(None)
        return failure or Answer(self._said[-1].text)

    def _exchange_messages(self, driver: Driver) -> None:
        steps = iter(self._case.steps)
        for message in self._messages():
            if step := next(steps, None):
                self._steps.prepare(step)
            self._record(message)
            for text in driver.exchange(message.text):
                self._record(AgentReply(text=text))
            if step and not self._steps.test(step):
                return

    def _record(self, event: UserMessage | AgentReply) -> None:
        event.text = storable(event.text)
        self._said.append(event)
        self._evidence.emit(event)

    def _messages(self) -> Iterator[UserMessage]:
        yield UserMessage(text=self._case.prompt)
        for index, follow_up in enumerate(self._case.follow_ups):
            applies = follow_up.when(self._said[-1].text) if follow_up.when else True
            if applies is None:
                reason = f"follow_ups[{index}].when could not be checked on the agent's reply; simplify it"
                self._evidence.abort(CaseError(kind="setup", message=reason))
                return
            if applies:
                yield UserMessage(text=follow_up.text, source="follow_up", follow_up=index)
        try:
            yield from self._simulated_messages()
        except ModelError as error:
            failure = error.failure if isinstance(error, NoAccess | SafetyStop) else None
            self._evidence.abort(
                CaseError(kind="model", message=f"the simulated user failed: {error}", provider_failure=failure)
            )

    def _simulated_messages(self) -> Iterator[UserMessage]:
        case = self._case
        if case.simulated_user is None:
            return
        if case.user_model is None:
            raise ModelError("no model plays it; give --user-model")
        for turn in range(case.simulated_user.max_turns):
            text, cost_usd = case.user_model.next_message(case.sample_id, case.simulated_user.goal, self._said, turn)
            spent_usd = self.user_cost_usd
            self.user_cost_usd = None if spent_usd is None or cost_usd is None else spent_usd + cost_usd
            if text is None:
                return
            yield UserMessage(text=text, source="simulated_user")
