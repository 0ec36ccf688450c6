import threading

from sandbox.models.seat import Seat


def test_a_wait_ends_though_its_time_was_up_before_it_began():
    """A busy machine does this to the console's poll."""
    views = []
    waiter = threading.Thread(target=lambda: views.extend(Seat().next_view(1e-6) for _ in range(5_000)), daemon=True)
    waiter.start()
    waiter.join(60)
    assert views == [None] * 5_000
