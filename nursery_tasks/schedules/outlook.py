"""What would keep a schedule from running as planned, for whoever has just added it."""

from collections import Counter
from zoneinfo import ZoneInfo

from config.settings import Settings
from nursery_tasks.clients.accounts import lock_account
from nursery_tasks.clients.credit import is_used_up, read_balance
from nursery_tasks.clients.quotas import quota_of
from nursery_tasks.database.pool import Connection
from nursery_tasks.schedules.registry import database_time, list_schedules
from nursery_tasks.schedules.schedule import Schedule

_MOST_RUNS_COUNTED = 5000


async def hindrances(connection: Connection, schedule: Schedule, settings: Settings) -> list[str]:
    found = []
    if is_used_up(await read_balance(connection, schedule.client_tag)):
        found.append("The prepaid leads are used up, so its runs are skipped until there are more.")
    account = await lock_account(connection, schedule.account_id, settings)
    if account and (quota := quota_of(schedule.acting(account), [], settings)):
        now, all_theirs = await database_time(connection), await list_schedules(connection, None, account.id)
        count = min(2 * quota.limit + 7, _MOST_RUNS_COUNTED // len(all_theirs or [schedule]))
        zone = ZoneInfo(schedule.time_zone)
        days = Counter(run.astimezone(zone).date() for one in all_theirs for run in one.next_runs(now, count))
        if max(days.values(), default=0) > quota.limit:
            found.append(
                f"On some days more runs are due than the daily limit of {quota.limit} orders. "
                "Those beyond it wait for the next day."
            )
    return found
