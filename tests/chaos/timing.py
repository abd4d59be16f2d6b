"""How fast a run goes, and the settings that it needs for that."""

from attrs import frozen

MEAN_GAP = 1.2


@frozen
class Timing:
    """*stretch* spreads the same load and faults over a longer time, and slows the provider to match."""

    stretch: float
    settings: dict
    long_faults_every: int  # decks; see make_schedule

    def seconds(self, faults):
        return faults * MEAN_GAP * self.stretch


# A lost lease or a timeout takes a minute or two. Any denser, most faults would meet no work in progress.
DEFAULT = Timing(stretch=4, settings={}, long_faults_every=3)
# The pace is near what the load asks for, so that the window fills.
HURRIED = Timing(
    stretch=1,
    settings={
        "LEASE_SECONDS": 2,
        "API_TIMEOUT_MS": 2000,
        "WHATSAPP_TIMEOUT_MS": 3000,
        "RETRY_DELAY_MS": 20,
        "RATE_LIMIT_MESSAGES_PER_MINUTE": 100,
        "RATE_LIMIT_MESSAGE_DELAY_MS": 100,
        "RATE_LIMIT_INITIAL_BACKOFF_MS": 200,
    },
    long_faults_every=1,
)
