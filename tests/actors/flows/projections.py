from actors import Event, Projection, Published, folds
from tests.actors.flows.models import Sale, Sighting, Sold, Till


class Sales(Projection):
    tables = [Sale]
    batch_size = 50
    #: Amounts that it crashes on.
    poison = ()

    def __init__(self, tenant):
        super().__init__(tenant)
        self.rows = []

    @folds
    def sold(self, event: Sold, published: Published):
        if event.amount in self.poison:
            raise ValueError(f"cannot count {event.amount}")
        place = {"position": published.position, "version": published.version}
        self.rows.append(Sale(tenant=self.tenant, till=published.key, amount=event.amount, **place))

    def save(self):
        Sale.objects.bulk_create(self.rows)


class Sightings(Projection):
    tables = [Sighting]
    sources = [Till]
    sale_id = None

    @folds
    def anything(self, event: Event, published: Published):
        Sighting.objects.create(tenant=self.tenant, name=published.name, sale_id=self.sale_id)
