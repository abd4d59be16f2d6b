from itertools import pairwise

import pytest
import trio

from nursery_tasks.maps_fetch.spacing import Spacing
from nursery_tasks.runtime.cpu_turns import cpu_turns, wait_own_turn


async def test_other_tasks_run_between_any_two_heavy_steps():
    turn, passed_in = 0, []

    async def heavy():
        await wait_own_turn()
        passed_in.append(turn)

    async with trio.open_nursery() as nursery:
        for _ in range(50):
            nursery.start_soon(heavy)
        while len(passed_in) < 50:
            turn += 1
            await trio.lowlevel.checkpoint()
    assert passed_in[-1] - passed_in[0] >= 48


async def test_a_reply_holds_heavy_steps_until_it_is_sent(autojump_clock):
    async def reply():
        await trio.sleep(0.03)
        cpu_turns().release()

    cpu_turns().hold()
    async with trio.open_nursery() as nursery:
        nursery.start_soon(reply)
        await wait_own_turn()
        assert trio.current_time() == pytest.approx(0.03)


async def test_heavy_steps_wait_for_the_last_of_several_replies(autojump_clock):
    async def request(seconds):
        with cpu_turns().held():
            await trio.sleep(seconds)

    async with trio.open_nursery() as nursery:
        nursery.start_soon(request, 0.01)
        nursery.start_soon(request, 0.03)
        await trio.sleep(0.001)
        cpu_turns().release()
        await wait_own_turn()
        assert trio.current_time() == pytest.approx(0.03)


async def test_a_message_with_no_reply_does_not_lengthen_later_holds(autojump_clock):
    cpu_turns().hold()
    await trio.sleep(1)
    with cpu_turns().held():
        await trio.sleep(0.01)
    await wait_own_turn()
    assert trio.current_time() == pytest.approx(1.01)


async def test_a_flood_of_messages_leaves_the_background_a_share(autojump_clock):
    steps = 0

    async def work():
        nonlocal steps
        while True:
            await wait_own_turn()
            await trio.sleep(0.001)
            steps += 1

    with trio.move_on_after(2):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(work)
            while True:
                cpu_turns().hold()
                await trio.sleep(0.005)
    assert 450 < steps < 700


@pytest.mark.parametrize(
    ("seconds", "in_hand", "gap"), [(0.5, 100, 0.004), (30, 100, 0.004), (2, 1000, 0.0016)]
)
def test_starts_are_spread_but_never_slower_than_the_slots_free_up(seconds, in_hand, gap):
    spacing = Spacing()
    assert [spacing.wait(100, in_hand) for _ in range(3)] == [0, 0, 0]
    for _ in range(100):
        spacing.note(seconds)
    waits = [spacing.wait(200, in_hand) for _ in range(in_hand)]
    assert [later - earlier for earlier, later in pairwise(waits)] == pytest.approx([gap] * (in_hand - 1))
    assert waits[-1] < seconds
    spacing.note(0)
    assert spacing.wait(300, in_hand) == spacing.wait(300, in_hand) == 0
