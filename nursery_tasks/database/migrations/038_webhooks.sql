-- Where events are posted, and the events that have not got there yet. Triggers write them, so each commits with its cause.

CREATE TABLE leadline.webhooks (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    client_tag text,  -- NULL: the agency's own, which hears of everybody
    url text NOT NULL,
    events text[],  -- NULL: all
    batch integer CHECK (batch > 0),  -- leads in one event. NULL: one each, and flat
    header_name text,
    header_value text,
    secret text NOT NULL,
    old_secret text,
    old_secret_until timestamptz,
    created_at timestamptz NOT NULL DEFAULT now(),
    -- It answered 410. Its events are kept, but not sent.
    disabled boolean NOT NULL DEFAULT false,
    delivered bigint NOT NULL DEFAULT 0,
    delivered_at timestamptz,
    -- These are of the failures since its last success.
    failures integer NOT NULL DEFAULT 0,
    failing_since timestamptz,
    error text,
    paused_until timestamptz,
    alerted boolean NOT NULL DEFAULT false
);

-- An event names its order or its leads and copies neither, so a business that is forgotten is gone from it too.
CREATE TABLE leadline.webhook_events (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- Random, because after a restore a serial number would come again, and be dropped as a repeat.
    message_id text NOT NULL DEFAULT 'msg_' || replace(gen_random_uuid()::text, '-', ''),
    webhook_id bigint NOT NULL REFERENCES leadline.webhooks ON DELETE CASCADE,
    type text NOT NULL,
    client_tag text,
    order_id bigint,
    lead_ids bigint[],
    flat boolean NOT NULL DEFAULT false,
    balance bigint,
    created_at timestamptz NOT NULL DEFAULT now(),
    due_at timestamptz DEFAULT now(),  -- NULL: given up
    attempts integer NOT NULL DEFAULT 0,
    tried_at timestamptz,
    error text
);
CREATE INDEX ON leadline.webhook_events (webhook_id, due_at, id);
CREATE INDEX ON leadline.webhook_events (message_id) WHERE tried_at IS NOT NULL;
CREATE INDEX ON leadline.webhook_events (created_at);

-- The lock skips one that is being removed, which would otherwise fail the event's cause.
CREATE FUNCTION leadline.webhooks_for(client text, event text) RETURNS TABLE (id bigint, batch integer) LANGUAGE sql AS $$
    SELECT id, batch FROM leadline.webhooks
    WHERE (client_tag = client OR client_tag IS NULL) AND (event = ANY (events) OR events IS NULL) FOR KEY SHARE
$$;

CREATE FUNCTION leadline.announce_leads(client text, of_order bigint, ids bigint[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO leadline.webhook_events (webhook_id, type, client_tag, order_id, lead_ids, flat)
    SELECT webhook.id, 'leads.added', client, of_order, ids[start : start + coalesce(batch, 1) - 1], batch IS NULL
    FROM leadline.webhooks_for(client, 'leads.added') AS webhook,
         generate_series(1, cardinality(ids), coalesce(batch, 1)) AS start;
    IF FOUND THEN PERFORM pg_notify('leadline', 'webhooks'); END IF;
END $$;

-- An order's leads wait for its delivery: if its file does not arrive, they leave the book and are refunded.
CREATE FUNCTION leadline.announce_booked() RETURNS trigger LANGUAGE plpgsql SET jit = off AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM leadline.webhooks) THEN RETURN NULL; END IF;
    PERFORM leadline.announce_leads(client_tag, order_id, array_agg(id ORDER BY id)) FROM added
    GROUP BY client_tag, order_id
    HAVING order_id IS NULL OR (SELECT delivered_at IS NOT NULL FROM leadline.orders WHERE orders.id = order_id);
    RETURN NULL;
END $$;
CREATE TRIGGER webhooks AFTER INSERT ON leadline.book REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION leadline.announce_booked();

CREATE FUNCTION leadline.announce_delivered() RETURNS trigger LANGUAGE plpgsql SET jit = off AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM leadline.webhooks_for(NEW.client_tag, 'leads.added')) THEN RETURN NULL; END IF;
    -- Or its leads could be entering the book at this moment, and neither side would see the other.
    PERFORM leadline.lock_book(NEW.client_tag);
    PERFORM leadline.announce_leads(
        NEW.client_tag, NEW.id, ARRAY(SELECT id FROM leadline.book WHERE order_id = NEW.id ORDER BY id)
    );
    RETURN NULL;
END $$;
CREATE TRIGGER webhooks_of_leads AFTER UPDATE OF delivered_at ON leadline.orders FOR EACH ROW
    WHEN (OLD.delivered_at IS NULL AND NEW.delivered_at IS NOT NULL AND NEW.client_tag IS NOT NULL)
    EXECUTE FUNCTION leadline.announce_delivered();

CREATE FUNCTION leadline.announce(event text, client text, of_order bigint, leads_left bigint) RETURNS void
LANGUAGE plpgsql SET jit = off AS $$
BEGIN
    INSERT INTO leadline.webhook_events (webhook_id, type, client_tag, order_id, balance)
    SELECT id, event, client, of_order, leads_left FROM leadline.webhooks_for(client, event);
    IF FOUND THEN PERFORM pg_notify('leadline', 'webhooks'); END IF;
END $$;

CREATE FUNCTION leadline.announce_ended() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM leadline.announce(
        CASE NEW.state WHEN 'failed' THEN 'order.failed' ELSE 'order.finished' END, NEW.client_tag, NEW.id, NULL
    );
    RETURN NULL;
END $$;
CREATE TRIGGER webhooks AFTER UPDATE OF finished_at ON leadline.orders FOR EACH ROW
    WHEN (OLD.finished_at IS NULL AND NEW.finished_at IS NOT NULL) EXECUTE FUNCTION leadline.announce_ended();

CREATE FUNCTION leadline.announce_low() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM leadline.announce('balance.low', NEW.client_tag, NULL, NEW.leads);
    RETURN NULL;
END $$;
CREATE TRIGGER webhooks AFTER UPDATE OF leads ON leadline.balances FOR EACH ROW
    WHEN (OLD.leads > NEW.low_at AND NEW.leads <= NEW.low_at) EXECUTE FUNCTION leadline.announce_low();
