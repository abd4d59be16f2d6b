"""An order whose file meets a full disk."""

import errno
import gc
import io
import os
import sys
import tempfile

import pytest

from nursery_tasks.database.incidents import recent_incidents
from nursery_tasks.files.formats import Column
from nursery_tasks.files.workbook import write_workbook
from nursery_tasks.orders import lead_file
from nursery_tasks.orders.request import Request
from nursery_tasks.places.place import Place
from tests.fakes.orders import Listed, begin, finish
from tests.fakes.schedules import BOULDER

SHOP = Place("Shop", "1", postcode="80302", country="US", website="https://shop.test/")


async def order_meeting_a_full_disk(database, monkeypatch, times):
    refusals, make_folder = iter(range(times)), tempfile.mkdtemp

    def mkdtemp(*args):
        for _ in refusals:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return make_folder(*args)

    monkeypatch.setattr(tempfile, "mkdtemp", mkdtemp)
    monkeypatch.setattr(lead_file, "DISK_RETRY_SECONDS", 0)
    return await finish(database, await begin(database, Request(("dentists",), (BOULDER,)), Listed([SHOP])))


async def test_it_waits_for_room_and_the_admins_hear_why(database, monkeypatch):
    assert (await order_meeting_a_full_disk(database, monkeypatch, times=10)).leads == 1
    (incident,) = await recent_incidents(database)
    assert "No space left on device" in incident.text


async def test_it_does_not_wait_for_ever(database, monkeypatch):
    with pytest.raises(OSError, match="No space"):
        await order_meeting_a_full_disk(database, monkeypatch, times=1000)


@pytest.mark.parametrize("survived", [[], [0], [0, 1], [2], [2, 2]])
def test_a_workbook_that_met_a_full_disk_leaves_no_traceback_for_later(monkeypatch, survived):
    class Full(io.BytesIO):
        def write(self, data):
            if self.tell() > 1000:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return super().write(data)

    monkeypatch.setattr(sys, "unraisablehook", (printed := []).append)
    with Full() as file, pytest.raises(OSError, match="No space") as failure:
        write_workbook(file, [["Shop"]], [], [Column.NAME])
    # As after crossing from a thread, the error is in a cycle, whose parts are finalised in any order.
    failure.value.itself = failure.value
    for generation in survived:
        gc.collect(generation)
    del failure
    gc.collect()
    assert printed == []
