"""Which services run in which layer of the tree."""

from attrs import define, field

from nursery_tasks.database.named_lease import Service

Services = dict[str, Service]


@define
class Layers:
    """The services of each layer, by name."""

    coordination: Services = field(factory=dict)
    bridges: Services = field(factory=dict)
    sockets: Services = field(factory=dict)
    send_pumps: Services = field(factory=dict)
    inbox: Services = field(factory=dict)
    work: Services = field(factory=dict)
    intake: Services = field(factory=dict)
