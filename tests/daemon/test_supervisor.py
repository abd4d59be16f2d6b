import trio

from daemon.signals import Stop
from daemon.supervisor import EXIT_CRASH_LOOP, MAX_RESTARTS, Finish, Supervisor
from tests.fakes.harness import restarts


def recording(events, name):
    async def service():
        events.append(f"{name} up")
        try:
            await trio.sleep_forever()
        finally:
            with trio.CancelScope(shield=True):
                await trio.sleep(1)
            events.append(f"{name} down")

    return service


async def test_layers_stop_in_reverse_even_when_cancelled_from_outside(autojump_clock):
    events = []
    with trio.move_on_after(10):
        async with Supervisor(Stop()) as tree:
            for name in ("socket", "pump", "work"):
                await tree.layer(name, {name: recording(events, name)})
            await trio.sleep_forever()
    assert events[3:] == ["work down", "pump down", "socket down"]


async def test_a_crashed_service_restarts_while_its_sibling_carries_on(autojump_clock):
    events, starts, stop = [], [], Stop()

    async def flaky():
        starts.append(trio.current_time())
        if len(starts) <= 3:
            raise ValueError("a bug")
        await trio.sleep_forever()

    async with Supervisor(stop) as tree:
        await tree.layer("both", {"flaky": flaky, "steady": recording(events, "steady")})
        await trio.sleep(100)
        assert events == ["steady up"]
    assert restarts()["flaky"] == 3
    assert starts[1] - starts[0] < starts[2] - starts[1] < starts[3] - starts[2]
    assert not stop.requested.is_set()


async def test_a_crash_loop_asks_for_a_drain_and_a_failing_exit(autojump_clock):
    stop = Stop()

    async def broken():
        raise ValueError("a bug")

    async with Supervisor(stop) as tree:
        await tree.layer("one", {"broken": broken})
        await stop.requested.wait()
    assert (stop.exit_code, restarts()["broken"]) == (EXIT_CRASH_LOOP, MAX_RESTARTS)


async def test_rare_crashes_never_add_up_to_a_stop(autojump_clock):
    stop = Stop()

    async def hourly():
        await trio.sleep(3600)
        raise ValueError("a bug")

    async with Supervisor(stop) as tree:
        await tree.layer("one", {"hourly": hourly})
        await trio.sleep(86_400)
    assert restarts()["hourly"] > MAX_RESTARTS
    assert not stop.requested.is_set()


async def test_finishing_is_bounded_and_a_second_signal_ends_only_the_patient_part(autojump_clock):
    finishing = Finish(trio.sleep_forever, 130, patient=True), Finish(trio.sleep_forever, 5)
    for hurried, seconds in ((False, 135), (True, 5)):
        stop, began = Stop(), trio.current_time()
        async with Supervisor(stop) as tree:
            await tree.layer("work", {}, *finishing)
            if hurried:
                stop.hurried.set()
        assert trio.current_time() - began == seconds
